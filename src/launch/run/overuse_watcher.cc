#include "launch/run/overuse_watcher.h"

#include <algorithm>
#include <thread>

#include "base/units.h"

namespace gpuvane {

std::vector<std::string> OveruseWatcher::new_faults(std::span<const GpuSlot> slots) {
  std::vector<std::string> faults;
  for (const GpuSlot& slot : slots) {
    if (reported_.contains(slot.key) || std::ranges::count(slot.processes, keeper_, &GpuProcess::keeper) == 0) continue;
    const auto reservation =
        std::ranges::find(slot.reservations, keeper_, [](const SlotReservation& other) { return other.entry.keeper; });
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

void watch_for_overuse(OccupancyReader& occupancy, EntryId ours,
                       const std::function<void(const std::string&)>& on_fault) {
  // Most jobs allocate soon after they start, so the pauses begin short and grow by a quarter each time.
  constexpr Duration kFirstCheck = 100ms;
  constexpr Duration kLongestCheckPeriod = 2s;
  // Every running job has a watcher, so each may spend only a small share of the time in the driver.
  constexpr int kTimePerReadingTime = 500;
  constexpr Duration kFreeReadingTime = 100ms;
  constexpr Duration kLongestWait = 1min;
  const Clock& clock = system_clock();
  SteadyTime affordable_from = clock.steady() - kTimePerReadingTime * kFreeReadingTime;
  occupancy.watch_all();
  std::optional<OveruseWatcher> watcher;
  for (Duration pause = kFirstCheck;; pause = std::min(pause * 5 / 4, kLongestCheckPeriod)) {
    std::this_thread::sleep_for(std::clamp<Duration>(affordable_from - clock.steady(), pause, kLongestWait));
    const SteadyTime began = clock.steady();
    if (!occupancy.refresh()) return;
    affordable_from = std::max(affordable_from, began - kTimePerReadingTime * kFreeReadingTime) +
                      kTimePerReadingTime * (clock.steady() - began);
    const auto& reservations = occupancy.entries().reservations;
    const auto reservation = std::ranges::find(reservations, ours, &ReservationEntry::id);
    if (reservation == reservations.end()) return;
    if (reservation->keeper == 0) continue;
    if (!watcher) watcher.emplace(reservation->keeper);
    for (const std::string& fault : watcher->new_faults(occupancy.slots())) on_fault(fault);
  }
}

}  // namespace gpuvane
