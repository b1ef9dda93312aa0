gpuvane_library(host PUBLIC gpuvane_model)
