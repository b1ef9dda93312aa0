gpuvane_library(host
  SOURCES
    cgroup.cc
    directory.cc
    host.cc
    load_meter.cc
    os_${GPUVANE_OS}.cc
    process_identifier.cc
    procfs.cc
    state_directory.cc
  PUBLIC gpuvane_model)
