#pragma once

// What the readers of logs and recordings hold their frames to, beyond kMaxDevices and kMaxProcesses. No real run
// comes near these; they keep a crafted file from overflowing a sum or multiplying into gigabytes.

#include <cstddef>

#include "base/time.h"

namespace gpuvane {

// Bounds a frame's `elapsed`, and its `time` on both sides of 1970. A thousand times this still fits in a Duration.
inline constexpr Duration kLongestRun = 250 * 365 * 24h;

inline constexpr std::size_t kMaxInstances = 256;  // of one GPU

}  // namespace gpuvane
