gpuvane_library(analysis
  SOURCES
    summarizer.cc
    summary.cc
    checks/check.cc
    checks/check_parser.cc
    checks/comparison.cc
    checks/measure.cc
    detectors/health_detector.cc
    detectors/idle_detector.cc
    detectors/imbalance.cc
    detectors/neighbour.cc
    detectors/oom_detector.cc
    detectors/spike_detector.cc
    detectors/starvation_detector.cc
    detectors/throttle_detector.cc
    findings/finding.cc
    findings/finding_log.cc
    findings/live_findings.cc
    findings/xid.cc
    fleet/cluster.cc
    fleet/free_gpus.cc
    leak/growth.cc
    leak/leak_detector.cc
    leak/leak_watch.cc
    leak/levels.cc
    leak/memory_trace.cc
    stats/distribution.cc
    stats/energy.cc
    stats/field_statistics.cc
    stats/phases.cc
    stats/process_totals.cc
  PUBLIC gpuvane_model gpuvane_text)

# At -O2, GCC stops inlining the reading of a value in so large a unit, which costs a long log a third of its time.
target_compile_options(gpuvane_analysis PRIVATE $<$<CONFIG:Release>:-O3>)
