find_path(ZSTD_HEADERS zstd.h REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)  # zstd's CMake package has no static target

gpuvane_library(recording PUBLIC gpuvane_model PRIVATE ${ZSTD_ARCHIVE})
target_include_directories(gpuvane_recording SYSTEM PRIVATE ${ZSTD_HEADERS})
