find_path(TOMLPLUSPLUS_HEADERS toml++/toml.h REQUIRED)

gpuvane_library(options PUBLIC gpuvane_base)
target_include_directories(gpuvane_options SYSTEM PRIVATE ${TOMLPLUSPLUS_HEADERS})
set_source_files_properties(toml_file.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
gpuvane_optimize_for_size(gpuvane_options)
