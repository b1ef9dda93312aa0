find_package(Threads REQUIRED)

gpuvane_library(backends PUBLIC gpuvane_host gpuvane_process PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
gpuvane_optimize_for_size(gpuvane_backends)
