find_path(TOMLPLUSPLUS_HEADERS toml++/toml.h REQUIRED)

gpuvane_library(options PUBLIC gpuvane_base)
target_include_directories(gpuvane_options SYSTEM PRIVATE ${TOMLPLUSPLUS_HEADERS})
set_source_files_properties(toml_file.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# toml++ marks as unreachable the branch in which it finds that a letter such as é is no white space. Compilers take one
# of the other branches, which find the same; a test of sweep files checks that.
set_source_files_properties(toml_file.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=unreachable)
gpuvane_optimize_for_size(gpuvane_options)
