#pragma once

// The integrated GPU of NVIDIA's Jetson boards. NVML is missing on older boards and answers few questions on an Orin,
// so load, clock, temperature and power come from sysfs. Where NVML does list the GPU, it supplies the other fields and
// the processes.

#include "backends/backend.h"

namespace gpuvane::jetson {

// Adds a Jetson's GPU to the devices that NVML found. If NVML lists that GPU too, the two become one device.
Result<std::vector<FoundDevice>> add_to(Result<std::vector<FoundDevice>> nvml, const Platform& platform);

}  // namespace gpuvane::jetson
