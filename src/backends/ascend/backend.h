#pragma once

// Huawei's Ascend accelerators, read through the driver's DCMI library, which is loaded at run time (api.h). Each field
// is a DCMI call that is registered with Sources. A card can hold several chips, and each chip is one device.

#include "backends/backend.h"

namespace gpuvane::ascend {

// Finds every chip of every Ascend card. Finds nothing, without an error, if the library is not installed.
Result<std::vector<FoundDevice>> find_devices(const Platform& platform);

}  // namespace gpuvane::ascend
