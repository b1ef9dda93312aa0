# Compiling it is the test. The backend's behaviour is tested on the simulator, in tests/cli and tests/bench.
find_path(NVML_INCLUDE_DIR nvml.h REQUIRED)
add_library(nvml_abi_check OBJECT nvml_abi_check.cc)
target_link_libraries(nvml_abi_check PRIVATE gpuvane_model)
target_include_directories(nvml_abi_check SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
target_compile_options(nvml_abi_check PRIVATE -Wno-deprecated-declarations)

gpuvane_test(backends)
