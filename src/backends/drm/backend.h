#pragma once

// The backend for every device of the kernel's DRM (graphics) and accel (NPU) subsystems.
//
// card.h lists the devices, and reader.h handles what all of them share, such as sleep and unplugging. A Driver
// (driver.h) adds the sources of one vendor, and a generic Driver serves all other vendors.
//
// Processes come from /proc. One HandleScanner finds which processes have any GPU open. Each card's ClientMeter then
// reads the fdinfo of those descriptors, and turns its counters into memory use and load.

#include "backends/backend.h"

namespace gpuvane::drm {

// Finds the devices that can render or compute, except those of NVIDIA's own driver, which NVML reads.
Result<std::vector<FoundDevice>> find_devices(const Platform& platform);

}  // namespace gpuvane::drm
