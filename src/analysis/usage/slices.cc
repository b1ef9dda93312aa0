#include "analysis/usage/slices.h"

#include <algorithm>
#include <utility>

namespace gpuvane {

void UsageSlices::add(WallTime from, WallTime to, std::span<const Holding> holdings) {
  while (slices_.size() + static_cast<std::size_t>((to - from) / width_) > kMostSlices) widen();
  while (from < to) {
    const std::int64_t number = number_of(from);
    const WallTime until = std::min(to, WallTime((number + 1) * width_));
    const double hours = to_hours(until - std::exchange(from, until));
    UsageSlice& slice = slices_.try_emplace(slices_.end(), number)->second;
    slice.observed_hours += hours;
    for (const Holding& holding : holdings) totals_of(slice.users, holding.user).add(hours_of(holding, hours));
  }
}

std::vector<UsageSlice> UsageSlices::within(TimeWindow window) const {
  std::vector<UsageSlice> all;
  all.reserve(slices_.size());
  for (const auto& [number, slice] : slices_) {
    all.push_back({std::max(WallTime(number * width_), window.from),
                   std::min(WallTime((number + 1) * width_), window.to), slice.observed_hours, slice.users});
  }
  return all;
}

// Rounds down before 1970 too.
std::int64_t UsageSlices::number_of(WallTime time) const {
  const Duration since_1970 = time.time_since_epoch();
  return since_1970 / width_ - (since_1970 % width_ < 0s ? 1 : 0);
}

void UsageSlices::widen() {
  width_ *= 2;
  for (const auto& [number, narrow] : std::exchange(slices_, {})) {
    UsageSlice& wide = slices_[number >> 1];
    wide.observed_hours += narrow.observed_hours;
    for (const auto& [user, totals] : narrow.users) totals_of(wide.users, user).add(totals);
  }
}

}  // namespace gpuvane
