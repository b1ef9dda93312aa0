gpuvane_library(library EXCLUDE public_api
  PUBLIC gpuvane_monitor)

# The public C++ API. It is a shared library with a libstdc++ of its own, so that a program from an older compiler can use it.
add_library(gpuvane_api SHARED public_api.cc)
add_library(gpuvane::gpuvane ALIAS gpuvane_api)
target_link_libraries(gpuvane_api PRIVATE gpuvane_library)
target_include_directories(gpuvane_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(gpuvane_api INTERFACE cxx_std_17)
# Its threads are abandoned rather than joined, so their code must never be unloaded.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(gpuvane_api PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/public_api.map)
endif()
set_target_properties(gpuvane_api PROPERTIES
  OUTPUT_NAME gpuvane EXPORT_NAME gpuvane VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
gpuvane_self_contained(gpuvane_api)
