# `cmake --install`. The component "program" is the tarball of `make dist`, and "wheel" what pip adds to the Python
# sources. The rest is the C++ API, for find_package(gpuvane).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(GPUVANE_NOTICES "" CACHE FILEPATH "The licences of the libraries that are linked in, for a release")

# Installs what `gpuvane ARGS…` prints.
function(gpuvane_install_output component path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(printed ${PROJECT_BINARY_DIR}/src/cli/${name})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:gpuvane>\" ${ARGN} OUTPUT_FILE \"${printed}\"
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT ${component})
  install(FILES ${printed} DESTINATION ${folder} COMPONENT ${component})
endfunction()

function(gpuvane_install_program component bin share)
  install(TARGETS gpuvane DESTINATION ${bin} COMPONENT ${component})
  if(NOT CMAKE_CROSSCOMPILING)
    gpuvane_install_output(${component} ${share}/man/man1/gpuvane.1 manual)
    gpuvane_install_output(${component} ${share}/bash-completion/completions/gpuvane completion bash)
    gpuvane_install_output(${component} ${share}/zsh/site-functions/_gpuvane completion zsh)
    gpuvane_install_output(${component} ${share}/fish/vendor_completions.d/gpuvane.fish completion fish)
  endif()
endfunction()

gpuvane_install_program(program ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_DATADIR})
install(FILES LICENSE ${GPUVANE_NOTICES} TYPE DOC COMPONENT program)

if(SKBUILD)
  gpuvane_install_program(wheel ${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/share)
  install(FILES ${GPUVANE_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpuvane)
install(TARGETS gpuvane_api EXPORT gpuvane INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/gpuvane TYPE INCLUDE)
install(EXPORT gpuvane NAMESPACE gpuvane:: FILE gpuvaneConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gpuvaneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpuvaneConfigVersion.cmake DESTINATION ${package_dir})
