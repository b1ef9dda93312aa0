#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/hash.h"

namespace gpuvane {

// Makes up a UUID for a device that has none. `location` must distinguish the device from the machine's others. The
// UUID is then the same for every user and after a reboot, though a device of another machine can have it too.
inline std::string derived_uuid(std::string_view location) {
  // The text is hashed twice, because after one pass two locations that differ only in their last digit would give
  // UUIDs with the same prefix.
  const std::uint64_t high = stable_hash(location, stable_hash(location));
  const std::uint64_t low = stable_hash(location, high);
  return fmt::format("GPU-{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, high >> 16 & 0xffff, high & 0xffff,
                     low >> 48, low & 0xffff'ffff'ffff);
}

}  // namespace gpuvane
