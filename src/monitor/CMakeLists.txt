gpuvane_library(monitor
  SOURCES
    command_gpus.cc
    mailbox.cc
    mark_client.cc
    registry.cc
  PUBLIC gpuvane_engine gpuvane_process gpuvane_recording gpuvane_report)
gpuvane_optimize_for_size(gpuvane_monitor)
