#pragma once

// Qualcomm's Adreno GPUs, which have two drivers. Under msm, the mainline driver, the GPU is a DRM device, and the
// generic DRM code reads it. Under kgsl, Qualcomm's own driver on Android, everything comes from files in sysfs, and no
// processes are listed.

#include "backends/drm/driver.h"

namespace gpuvane::adreno {

// Returns the DRM driver for msm. Returns null if kgsl is present, because msm then drives only the display.
const drm::Driver* driver_for(const kernel::Path& root);

// Finds the GPU that kgsl drives, if there is one.
Result<std::vector<FoundDevice>> find_devices(const Platform& platform);

}  // namespace gpuvane::adreno
