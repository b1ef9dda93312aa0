#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "history/store.h"

namespace gpuvane::history {

// How much a store holds.
struct Extent {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::optional<WallTime> first;  // the times of its samples
  std::optional<WallTime> last;
};

Result<Extent> extent_of(const Store& store);

}  // namespace gpuvane::history
