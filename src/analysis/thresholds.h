#pragma once

// Thresholds that several detectors, or the detectors and the launcher, must agree on.

#include <algorithm>
#include <optional>

#include "model/frame.h"

namespace gpuvane {

inline constexpr double kNearlyFull = 0.95;    // a share of the card's or instance's memory
inline constexpr double kWorkingPercent = 10;  // more utilization than a desktop causes

// A card that holds less memory than this still counts as idle. It allows for a desktop or a forgotten notebook.
constexpr double small_use_mib(double total_mib) { return std::clamp(total_mib / 10, 1024.0, 2048.0); }

// The total memory. Some logs give the free memory instead, and then it is the sum of used and free.
[[gnu::always_inline]] inline std::optional<double> capacity_mib(const Metrics& metrics) {
  // NOLINTNEXTLINE(bugprone-optional-value-conversion): GCC copies an optional slowly.
  if (auto total = metrics.number(Field::memory_total_mib)) return *total;
  auto used = metrics.number(Field::memory_used_mib);
  auto free = metrics.number(Field::memory_free_mib);
  if (used && free) return *used + *free;
  return std::nullopt;
}

// The most that jobs can hold. The total includes the driver's reserve, which is 5% of a small card.
[[gnu::always_inline]] inline std::optional<double> usable_capacity_mib(const Metrics& metrics) {
  auto used = metrics.number(Field::memory_used_mib);
  auto free = metrics.number(Field::memory_free_mib);
  auto total = metrics.number(Field::memory_total_mib);
  if (used && free) return std::min(*used + *free, total.value_or(*used + *free));
  if (total) return *total - metrics.number(Field::memory_reserved_mib).value_or(0);
  return std::nullopt;
}

}  // namespace gpuvane
