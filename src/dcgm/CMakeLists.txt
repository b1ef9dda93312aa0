gpuvane_library(dcgm PUBLIC gpuvane_engine)
