#include "launch/run/overuse_watcher.h"

#include <algorithm>

#include "base/units.h"

namespace gpuvane {

std::vector<std::string> OveruseWatcher::new_faults(std::span<const GpuSlot> slots) {
  std::vector<std::string> faults;
  for (const GpuSlot& slot : slots) {
    if (reported_.contains(slot.key) || std::ranges::count(slot.processes, keeper_, &GpuProcess::keeper) == 0) continue;
    const auto reservation =
        std::ranges::find(slot.reservations, keeper_, [](const SlotReservation& b) { return b.entry.keeper; });
    if (reservation == slot.reservations.end()) {
      faults.push_back(
          fmt::format("uses {}, which it was not given; does it set its own visible devices?", slot.name()));
    } else if (reservation->mib && reservation->allocated_mib > *reservation->mib) {
      faults.push_back(fmt::format("uses {} on {}, more than the {} that it reserved",
                                   with_unit(reservation->allocated_mib, "MiB"), slot.name(),
                                   with_unit(reservation->mib, "MiB")));
    } else {
      continue;
    }
    reported_.insert(slot.key);
  }
  return faults;
}

}  // namespace gpuvane
