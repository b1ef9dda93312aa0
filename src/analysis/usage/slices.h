#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "analysis/usage/holdings.h"
#include "model/usage.h"

namespace gpuvane {

// One card's hours by slices of time, in bounded memory: the slices become twice as wide when there are too many.
class UsageSlices {
 public:
  static constexpr std::size_t kMostSlices = 1024;

  void add(WallTime from, WallTime to, std::span<const Holding> holdings);

  // In order, and cut to the window.
  std::vector<UsageSlice> within(TimeWindow window) const;

 private:
  std::int64_t number_of(WallTime time) const;
  void widen();

  Duration width_ = 125ms;
  std::map<std::int64_t, UsageSlice> slices_;  // by number; their times are not filled in
};

// What a user's holding adds up to over some hours.
inline UsageTotals hours_of(const Holding& holding, double hours) {
  UsageTotals totals{.gpu_hours = holding.share * hours};
  if (holding.is_idle) totals.idle_gpu_hours = holding.is_idle == true ? totals.gpu_hours : 0;
  return totals;
}

}  // namespace gpuvane
