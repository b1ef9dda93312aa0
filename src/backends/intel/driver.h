#pragma once

// Intel GPUs, read through the kernel alone, without Level Zero.
//
// Utilization has three sources, from best to worst: perf's engine counters (counters.h), which need permission; the
// clients' fdinfo, which misses other users' processes; and the time that the GPU is awake (gt.h), which is only an
// upper bound. A discrete card's memory comes from an ioctl (vram.h) and its sensors from hwmon. An integrated GPU has
// neither, so it reports the host's memory and the processor's sensors.

#include "backends/drm/driver.h"

namespace gpuvane::intel {

// Handles both i915 and xe.
extern const drm::Driver driver;

}  // namespace gpuvane::intel
