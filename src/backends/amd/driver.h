#pragma once

// AMD GPUs, read through the kernel alone, without ROCm's libraries.
//
// Most fields come from text files in sysfs and hwmon, and clocks also from the lists of power levels (levels.h). The
// firmware's binary table (gpu_metrics.h) fills in what those lack. Processes come from two lists that are merged:
// fdinfo has the graphics and video clients, and KFD (kfd.h) has the ROCm jobs.

#include "backends/drm/driver.h"

namespace gpuvane::amd {

// Handles amdgpu, and also the old radeon driver, which has a few of the same files.
extern const drm::Driver driver;

}  // namespace gpuvane::amd
