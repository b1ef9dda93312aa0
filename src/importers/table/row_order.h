#pragma once

// Tells GPUs apart in a log that has no index, UUID or address. A logger writes one row for each GPU in every round,
// always in the same order, so a row's position in its round says which GPU it describes. What must be found is where a
// round ends: at a divider (a header or a time marker), at a pause in the times, or else after a fixed number of rows.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "base/time.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

struct RowOrder {
  enum class RoundsEnd { by_count, at_pause, at_divider };

  RoundsEnd rounds_end = RoundsEnd::by_count;
  std::size_t gpus = 1;
  Duration longest_step{};  // for `at_pause`: a longer time between two rows starts a new round
};

// A line between rows. Of two in a row, the later one in this list counts.
enum class Divider { none, header, marker };

// What one row of the sample tells about the order.
struct RowClue {
  Divider before = Divider::none;
  std::optional<Duration> time;
  std::string_view name;
  double memory_total_mib = 0;
  double memory_used_mib = 0;
};

// Adds a warning if the number of GPUs had to be judged from the values.
RowOrder find_row_order(std::span<const RowClue> rows, Warnings& warnings);

}  // namespace gpuvane::importers
