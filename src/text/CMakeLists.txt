gpuvane_library(text
  SOURCES
    escape.cc
    json_writer.cc
    paragraph.cc
    table.cc
  PUBLIC gpuvane_model)
gpuvane_optimize_for_size(gpuvane_text)
