gpuvane_library(exporter
  SOURCES
    collector.cc
    counters.cc
    dcgm_metrics.cc
    exposition.cc
    job_map.cc
    own_metrics.cc
    peak_tracker.cc
    http/http.cc
    http/http_server.cc
    http/listener.cc
  PUBLIC gpuvane_analysis gpuvane_dcgm)
