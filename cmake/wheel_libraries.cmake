# For `pip install`, which has no set-up step before it. Uses the machine's own libraries if it has them all, and
# otherwise fetches those of environment.yml into the build directory with a conda client.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "gpuvane needs GCC 12 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Install a newer one (apt install g++-12, or conda install gxx) and name it in CXX.")
endif()

set(missing "")
foreach(header fmt/format.h nlohmann/json.hpp tl/expected.hpp toml++/toml.h utf8.h zstd.h)
  unset(found)
  find_file(found ${header} NO_CACHE)
  if(NOT found)
    list(APPEND missing ${header})
  endif()
endforeach()
unset(found)
find_library(found libzstd.a NO_CACHE)
if(NOT found)
  list(APPEND missing libzstd.a)
endif()
if(NOT missing)
  return()
endif()

execute_process(COMMAND bash ${PROJECT_SOURCE_DIR}/scripts/conda_client.sh
                OUTPUT_VARIABLE conda_client OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT conda_client)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR
    "Building gpuvane needs libraries that this machine lacks (${missing}). Either install them:\n"
    "  apt install libexpected-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libutfcpp-dev libzstd-dev\n"
    "or put micromamba, mamba or conda on the PATH, which needs no root, and the build will fetch them itself.")
endif()

file(READ ${PROJECT_SOURCE_DIR}/environment.yml environment)
string(REGEX MATCH "# Libraries[^\n]*\n([^#]*)" section "${environment}")
string(REGEX MATCHALL "[a-z][^\n]+" packages "${CMAKE_MATCH_1}")
set(libraries ${PROJECT_BINARY_DIR}/libraries)
if(NOT EXISTS ${libraries}/include/zstd.h)
  message(STATUS "Fetching the libraries with ${conda_client}")
  execute_process(COMMAND ${conda_client} create --yes --quiet --prefix ${libraries} --override-channels
                          --channel conda-forge ${packages} COMMAND_ERROR_IS_FATAL ANY)
endif()
list(PREPEND CMAKE_PREFIX_PATH ${libraries})
