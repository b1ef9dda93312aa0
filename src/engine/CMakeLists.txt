find_package(Threads REQUIRED)

gpuvane_library(engine PUBLIC gpuvane_backends gpuvane_stacks Threads::Threads)
gpuvane_optimize_for_size(gpuvane_engine)
