set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cc)
set(write_version ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
                  -DOUTPUT=${version_source} -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
execute_process(COMMAND ${write_version} COMMAND_ERROR_IS_FATAL ANY)  # for clang-tidy, which needs no build
add_custom_target(gpuvane_version COMMAND ${write_version} BYPRODUCTS ${version_source} COMMENT "Looking up the commit")

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  gpuvane_find_sources(sources launch/unavailable)
else()
  gpuvane_find_sources(sources "^launch/")
  list(APPEND sources launch/unavailable.cc)
endif()
add_executable(gpuvane ${sources} ${version_source})
target_link_libraries(gpuvane PRIVATE gpuvane_dropin gpuvane_exporter gpuvane_importers gpuvane_monitor gpuvane_options
                                      gpuvane_history gpuvane_ssh gpuvane_tui)
# Of a template that several layers use, the linker keeps the first copy. With what `monitor` runs linked first, from the
# bottom up, it stays out of the pages of the other layers, which saves 0.3 MiB of resident memory.
foreach(layer base model text host process backends engine recording analysis monitor)
  target_sources(gpuvane PRIVATE $<TARGET_OBJECTS:gpuvane_${layer}>)
endforeach()
set_source_files_properties(${version_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(gpuvane gpuvane_version)
set_target_properties(gpuvane PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
gpuvane_self_contained(gpuvane)
gpuvane_precompile_headers(gpuvane program)
gpuvane_optimize_for_size(gpuvane)
