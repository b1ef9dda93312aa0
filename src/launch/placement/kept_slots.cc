#include "launch/placement/kept_slots.h"

#include <algorithm>

namespace gpuvane {
namespace {

// Utilization is a mean over a second, and launchers look at the cards about once a second.
constexpr Duration kTrailingTime = 3s;

bool is_about_to_start(const QueueEntry& queued, std::span<const GpuSlot> slots) {
  return std::ranges::any_of(slots, [&](const GpuSlot& slot) {
    return std::ranges::any_of(slot.reservations, [&](const SlotReservation& reservation) {
      return reservation.is_expected && reservation.entry.id == queued.id;
    });
  });
}

}  // namespace

void KeptSlots::prolong(std::span<GpuSlot> slots, std::span<const QueueEntry> ahead, SteadyTime now) {
  std::erase_if(kept_, [&](const auto& entry) { return now - entry.second.last_seen >= kTrailingTime; });
  for (GpuSlot& slot : slots) {
    if (slot.kept_for) {
      kept_[slot.key] = {slot.kept_for->id, now};
    } else if (const auto kept = kept_.find(slot.key); kept != kept_.end()) {
      const auto queued = std::ranges::find(ahead, kept->second.for_entry, &QueueEntry::id);
      if (queued != ahead.end() && !is_about_to_start(*queued, slots)) slot.kept_for = *queued;
    }
  }
}

}  // namespace gpuvane
