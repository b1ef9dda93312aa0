find_package(Threads REQUIRED)

gpuvane_library(backends
  SOURCES
    backend.cc
    capture.cc
    rate.cc
    sources.cc
    vendor_library.cc
    visible_devices.cc
    adreno/adreno.cc
    amd/driver.cc
    amd/gpu_metrics.cc
    amd/kfd.cc
    amd/levels.cc
    apple/backend.cc
    apple/ioreg.cc
    ascend/backend.cc
    ascend/library.cc
    drm/backend.cc
    drm/card.cc
    drm/client_meter.cc
    drm/fdinfo.cc
    drm/generic.cc
    drm/handle_scanner.cc
    drm/names.cc
    drm/reader.cc
    intel/counters.cc
    intel/driver.cc
    intel/gt.cc
    intel/vram.cc
    jetson/jetson.cc
    kernel/path.cc
    kernel/pmu.cc
    kernel/sensors.cc
    nvml/backend.cc
    nvml/gpm.cc
    nvml/library.cc
    nvml/metrics.cc
    nvml/mig.cc
    nvml/processes.cc
    nvml/reader.cc
    nvml/session.cc
    nvml/xid_listener.cc
  PUBLIC gpuvane_host
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
gpuvane_optimize_for_size(gpuvane_backends)
