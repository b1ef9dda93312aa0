#pragma once

// What several detectors must agree on.

#include <algorithm>
#include <optional>

#include "model/metrics.h"

namespace gpuvane {

inline constexpr double kEmptyCardMib = 256;  // less than any CUDA context
inline constexpr double kNearlyFull = 0.95;
inline constexpr double kWorkingPercent = 10;  // more than a desktop draws

// The memory up to which a card still counts as idle: a desktop, or a forgotten notebook.
constexpr double small_use_mib(double total_mib) { return std::clamp(total_mib / 10, 1024.0, 2048.0); }

// Some logs give the free memory instead of the total.
[[gnu::always_inline]] inline std::optional<double> capacity_mib(const Metrics& metrics) {
  if (auto total = metrics.number(Field::memory_total_mib)) return total;
  auto used = metrics.number(Field::memory_used_mib);
  auto free = metrics.number(Field::memory_free_mib);
  return used && free ? std::optional(*used + *free) : std::nullopt;
}

}  // namespace gpuvane
