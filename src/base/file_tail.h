#pragma once

#include <cstddef>
#include <string>

#include "base/file.h"

namespace gpuvane {

// Returns the last `limit` bytes of a regular file, but none before the offset `start`. The descriptor's own offset,
// which other processes may share, is not moved.
std::string read_tail(const Fd& file, long start, std::size_t limit);

}  // namespace gpuvane
