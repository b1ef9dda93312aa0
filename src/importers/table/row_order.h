#pragma once

// Tells GPUs apart in a log that does not name them, where only its place in the round says which GPU a row is.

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
  Duration longest_step{};  // between two rows of a round, if they end at a pause
};

enum class Divider { none, header, marker };

struct RowClue {
  Divider before = Divider::none;
  std::optional<Duration> time;
  std::string_view name;
  double memory_total_mib = 0;
  double memory_used_mib = 0;
};

RowOrder find_row_order(std::span<const RowClue> rows, Warnings& warnings);

}  // namespace gpuvane::importers
