#pragma once

#include <memory>
#include <string_view>

#include "backends/backend.h"
#include "backends/nvml/api.h"

namespace gpuvane::nvml {

// With a `uuid`, the reader is for that card, even if it is no longer at `index`.
std::unique_ptr<DeviceReader> make_reader(std::shared_ptr<const Api> api, unsigned index, const Platform& platform,
                                          std::string uuid = "");

// Says whether the product of this name is known to use the host's memory and have none of its own.
bool has_unified_memory(std::string_view name);

}  // namespace gpuvane::nvml
