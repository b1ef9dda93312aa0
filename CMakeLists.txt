cmake_minimum_required(VERSION 3.25)
project(gpuvane VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Except in the dev preset, each target is one translation unit, which builds and lints in a quarter of the time. So a
# name in an anonymous namespace must be unique in its layer.
option(CMAKE_UNITY_BUILD "Compile each target's sources together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

option(GPUVANE_TESTS "Build the simulator and the tests" ON)
option(GPUVANE_PYTHON "Build the Python package's extension module" OFF)
option(GPUVANE_LIBFUZZER "Link fuzz/ with libFuzzer, as `make fuzz` does" OFF)
set(GPUVANE_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined or thread")

# What differs between systems is in pairs of files: <name>_linux.cc and <name>_macos.cc.
if(APPLE)
  set(GPUVANE_OTHER_OS linux)
else()
  set(GPUVANE_OTHER_OS macos)
endif()

include(cmake/options.cmake)
include(cmake/targets.cmake)
if(SKBUILD)
  include(cmake/wheel_libraries.cmake)
endif()

add_subdirectory(src)
include(cmake/install.cmake)
if(GPUVANE_PYTHON)
  add_subdirectory(python)
endif()
if(GPUVANE_TESTS)
  enable_testing()
  add_subdirectory(sim)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
# Its targets start no thread, so ThreadSanitizer could find nothing in them.
if(GPUVANE_LIBFUZZER OR (GPUVANE_TESTS AND NOT GPUVANE_SANITIZE STREQUAL thread))
  add_subdirectory(fuzz)
endif()
