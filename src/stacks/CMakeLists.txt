gpuvane_library(stacks PUBLIC gpuvane_process)
