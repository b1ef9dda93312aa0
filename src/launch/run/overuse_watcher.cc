#include "launch/run/overuse_watcher.h"

#include <algorithm>

#include "base/units.h"

namespace gpuvane {

std::vector<std::string> OveruseWatcher::new_faults(std::span<const GpuSlot> places) {
  std::vector<std::string> faults;
  for (const GpuSlot& place : places) {
    if (reported_.contains(place.key) || std::ranges::count(place.tenants, keeper_, &GpuProcess::keeper) == 0) continue;
    const auto booking = std::ranges::find(place.ledger_view, keeper_, [](const Booking& b) { return b.claim.keeper; });
    if (booking == place.ledger_view.end()) {
      faults.push_back(
          fmt::format("uses {}, which it was not given; does it set its own visible devices?", place.name()));
    } else if (booking->mib && booking->allocated_mib > *booking->mib) {
      faults.push_back(fmt::format("uses {} on {}, more than the {} that it claimed",
                                   with_unit(booking->allocated_mib, "MiB"), place.name(),
                                   with_unit(booking->mib, "MiB")));
    } else {
      continue;
    }
    reported_.insert(place.key);
  }
  return faults;
}

}  // namespace gpuvane
