#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/hash.h"

namespace gpuvane {

// For a device that has no UUID of its own. `place` tells it from the machine's others, so that the UUID is the same
// for every user and after a reboot, though another machine can have it too.
inline std::string derived_uuid(std::string_view place) {
  // Twice, because after one pass places that differ in the last digit share a prefix.
  const std::uint64_t high = stable_hash(place, stable_hash(place));
  const std::uint64_t low = stable_hash(place, high);
  return fmt::format("GPU-{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, high >> 16 & 0xffff, high & 0xffff,
                     low >> 48, low & 0xffff'ffff'ffff);
}

}  // namespace gpuvane
