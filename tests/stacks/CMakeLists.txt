gpuvane_test(stacks)
target_compile_definitions(stacks_test PRIVATE GPUVANE_SOURCE="${PROJECT_SOURCE_DIR}"
                                               GPUVANE_COMPILER="${CMAKE_CXX_COMPILER}")
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(stacks_test PRIVATE GPUVANE_CROSS_COMPILED)
endif()

add_library(yama_shim MODULE yama_shim.cc)
set_target_properties(yama_shim PROPERTIES UNITY_BUILD OFF)
