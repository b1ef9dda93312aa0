gpuvane_library(model PUBLIC gpuvane_base)
