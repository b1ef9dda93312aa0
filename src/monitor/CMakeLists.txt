# The probe's Python files become rows of a table.
file(GLOB_RECURSE probe_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/probe/python probe/python/*.py)
foreach(file IN LISTS probe_files)
  read_assets(text probe/python/${file})
  string(APPEND probe_rows "    {\"${file}\", R\"asset(${text})asset\"},\n")
endforeach()
configure_file(probe/probe_files.cc.in probe_files.cc @ONLY)

gpuvane_library(monitor GENERATED ${CMAKE_CURRENT_BINARY_DIR}/probe_files.cc
  PUBLIC gpuvane_engine gpuvane_options gpuvane_process gpuvane_recording gpuvane_report)
gpuvane_optimize_for_size(gpuvane_monitor)
