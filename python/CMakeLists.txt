set(Python_FIND_STRATEGY LOCATION)  # use the build environment's Python, even if the machine has a newer one
set(Python_FIND_VIRTUALENV STANDARD)
set(Python_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# One module serves Python 3.12 and all later; 3.10 and 3.11 each get their own.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  native/dcgm.cc
  native/frames.cc
  native/module.cc
  native/monitors.cc
  native/reserve.cc
  native/runs.cc
  native/sampling.cc
  native/task.cc)
target_compile_definitions(_native PRIVATE GPUVANE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE gpuvane_dcgm gpuvane_importers gpuvane_launch gpuvane_library)
gpuvane_self_contained(_native)

# nanobind's own sources are compiled without our warnings, and are not linted.
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
    set_target_properties(${runtime} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS _native DESTINATION gpuvane COMPONENT wheel)
else()
  # The package as the tests import it, in <build>/python: the built module, beside links to the Python sources.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/gpuvane)
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB sources CONFIGURE_DEPENDS gpuvane/*.py gpuvane/*.pyi gpuvane/py.typed gpuvane/dcgm)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    if(NOT IS_SYMLINK ${package}/${name})
      file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
    endif()
  endforeach()
endif()
