find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
find_path(UTFCPP_HEADERS utf8.h REQUIRED)  # conda-forge's package has no CMake files

gpuvane_library(base PUBLIC tl::expected)
set_source_files_properties(fmt_library.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(gpuvane_base SYSTEM PUBLIC ${fmt_headers} PRIVATE ${UTFCPP_HEADERS})
