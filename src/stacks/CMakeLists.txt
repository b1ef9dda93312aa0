find_package(Threads REQUIRED)

gpuvane_library(stacks PUBLIC gpuvane_process Threads::Threads)
target_include_directories(gpuvane_stacks SYSTEM PRIVATE ${UTFCPP_HEADERS})
gpuvane_optimize_for_size(gpuvane_stacks)
