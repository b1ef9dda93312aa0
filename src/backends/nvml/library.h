#pragma once

#include <memory>

#include "backends/nvml/api.h"
#include "base/error.h"

namespace gpuvane::nvml {

// Opens GPUVANE_NVML_LIBRARY, or else the driver's library. It is never closed: a thread may be stuck inside it.
Result<std::shared_ptr<const Api>> load_library();

}  // namespace gpuvane::nvml
