#pragma once

// Limits that the readers of logs and recordings enforce, besides kMaxDevices and kMaxProcesses. No real run comes near
// them. They keep a crafted file from overflowing a sum or from taking gigabytes of memory.

#include <cstddef>

#include "base/time.h"

namespace gpuvane {

// Limits a frame's `elapsed`, and how far its `time` may be from 1970 in either direction. A thousand times this limit
// still fits in a Duration.
inline constexpr Duration kLongestRun = 250 * 365 * 24h;

inline constexpr std::size_t kMaxInstances = 256;  // of one GPU

}  // namespace gpuvane
