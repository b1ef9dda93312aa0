#pragma once

// NVIDIA GPUs, read through the driver's NVML library.
//
// The library is loaded at run time (library.h) against our own declarations (api.h), so gpuvane builds and runs
// without it. A function that an older driver lacks simply returns an error code. Each GPU has one reader (reader.h),
// which combines the plain fields (metrics.h), the profiling fields (gpm.h), the processes (processes.h), the MIG
// instances (mig.h) and the Xid errors (xid_listener.h). Return codes go through a ReadSession (session.h), which tells
// one failed call from a GPU that has failed as a whole.

#include "backends/backend.h"
#include "backends/nvml/api.h"

namespace gpuvane::nvml {

struct Driver {
  std::shared_ptr<const Api> api;
  unsigned count = 0;  // of its GPUs
  std::string version;
};

// Loads and initialises NVML. Fails if it has no GPU.
Result<Driver> start_driver();

// What is known of each GPU before it has been opened.
Device unidentified_device(std::string driver_version);

// Finds NVIDIA's GPUs, in the same order as nvidia-smi.
Result<std::vector<FoundDevice>> find_devices(const Platform& platform);

}  // namespace gpuvane::nvml
