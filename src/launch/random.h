#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace gpuvane {

// A random number for ids and delays, not for secrets. It keeps no state, so that forked processes do not draw the same
// numbers.
inline std::uint32_t random_below(std::uint32_t limit) {
  // SplitMix64's finalizer.
  auto bits = static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()) +
              static_cast<std::uint64_t>(getpid()) * 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return static_cast<std::uint32_t>((bits ^ bits >> 31) % limit);
}

}  // namespace gpuvane
