find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)

gpuvane_library(base
  SOURCES
    file.cc
    file_creation.cc
    fmt_library.cc
    system_${GPUVANE_OS}.cc
    text.cc
    time.cc
    units.cc
  PUBLIC tl::expected)
set_source_files_properties(fmt_library.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(gpuvane_base SYSTEM PUBLIC ${fmt_headers})
