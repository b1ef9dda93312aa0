gpuvane_library(model
  SOURCES
    field.cc
    frame.cc
    gpu_selection.cc
    value.cc
  PUBLIC gpuvane_base)
