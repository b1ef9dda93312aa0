# Without unity, most of the time for a source file would go into parsing the same library headers again. The first
# target of a group precompiles them, and the others reuse that. The project's own headers are left out, so that a
# missing include of one is still an error.
function(gpuvane_precompile_headers target group)
  if(CMAKE_UNITY_BUILD)
    return()
  endif()
  get_property(first GLOBAL PROPERTY gpuvane_first_of_${group})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    set_property(GLOBAL PROPERTY gpuvane_first_of_${group} ${target})
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex>
                              <ranges> <set> <thread> <unordered_map> <fmt/ranges.h> <tl/expected.hpp> ${ARGN})
  endif()
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)  # ccache needs it
endfunction()

# Sets `variable` to the source files in the current folder and below it, without those of other systems and those
# whose relative path matches one of the regular expressions that follow.
function(gpuvane_find_sources variable)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  foreach(pattern IN ITEMS "_${GPUVANE_OTHER_OS}\\.cc$" ${ARGN})
    list(FILTER found EXCLUDE REGEX ${pattern})
  endforeach()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Joins files into a variable, and configures again when one of them changes.
function(read_assets variable)
  set(joined "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(APPEND joined "${text}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# gpuvane_library(<layer> [EXCLUDE regex…] [GENERATED file…] [PUBLIC …] [PRIVATE …]) declares gpuvane_<layer> from the
# sources of one folder of src/.
function(gpuvane_library layer)
  cmake_parse_arguments(arg "" "" "EXCLUDE;GENERATED;PUBLIC;PRIVATE" ${ARGN})
  gpuvane_find_sources(sources ${arg_EXCLUDE})
  add_library(gpuvane_${layer} STATIC ${sources} ${arg_GENERATED})
  set_target_properties(gpuvane_${layer} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(gpuvane_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(gpuvane_${layer} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  gpuvane_precompile_headers(gpuvane_${layer} sources)
endfunction()

# For code that mostly waits. The kernel maps a program in runs of 16 pages, so what is smaller is less resident.
function(gpuvane_optimize_for_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endfunction()

# gpuvane_test(<layer> [LIBRARIES …]) declares the unit tests of one layer: the *_test.cc files of the current folder.
function(gpuvane_test layer)
  cmake_parse_arguments(arg "" "" "LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${layer}_test ${sources})
  # Optimising the tests themselves would double their build time and gain nothing.
  target_compile_options(${layer}_test PRIVATE -O0)
  target_include_directories(${layer}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${layer}_test PRIVATE gpuvane_${layer} ${arg_LIBRARIES} GTest::gmock_main rapidcheck)
  gpuvane_precompile_headers(${layer}_test tests <gmock/gmock.h> <rapidcheck/gtest.h>)
  gtest_discover_tests(${layer}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# Makes a program or shared library static but for glibc, which dlopen needs. None of our libstdc++ is exported, or a
# driver's library would bind to it.
function(gpuvane_self_contained target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(GPUVANE_SANITIZE OR CMAKE_CROSSCOMPILING OR APPLE)
    return()
  endif()
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--strip-debug,--exclude-libs,ALL)
  # conda's compiler writes its own directory into every binary. Removing the entry alone would leave its text.
  find_program(PATCHELF patchelf)
  if(PATCHELF)
    add_custom_command(TARGET ${target} POST_BUILD COMMAND ${PATCHELF} --set-rpath / $<TARGET_FILE:${target}>
                                                   COMMAND ${PATCHELF} --remove-rpath $<TARGET_FILE:${target}>)
  endif()
endfunction()
