gpuvane_library(process
  SOURCES
    child.cc
    command.cc
    detach.cc
    exit_watch.cc
    process_control_${GPUVANE_OS}.cc
    signal_witness.cc
    supervisor.cc
  PUBLIC gpuvane_host)
gpuvane_optimize_for_size(gpuvane_process)
