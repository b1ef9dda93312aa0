#include "launch/ledger/turns.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace gpuvane {

void sort_by_turn(std::span<QueueEntry> queue, std::span<const ReservationEntry> reservations) {
  std::ranges::sort(queue, &QueueEntry::arrived_before);
  // Two launchers that went by different orders could each wait for the other.
  if (!std::ranges::all_of(queue, &QueueEntry::knows_user_order)) return;

  std::map<std::optional<unsigned>, std::set<SlotKey>> held;  // by user
  for (const ReservationEntry& reservation : reservations) {
    for (const SlotShare& share : reservation.shares) held[reservation.uid].insert(share.slot);
  }
  std::ranges::stable_sort(queue, {},
                           [&](const QueueEntry& queued) { return queued.is_overdue ? 0 : held[queued.uid].size(); });
}

void PassCounter::observe(const QueueEntry& ours, std::span<const QueueEntry> others,
                          std::span<const ReservationEntry> reservations) {
  // When an earlier job of ours has had its turn, the count starts again. Otherwise all of a user's jobs would become
  // overdue together.
  const long own_entries_ahead = std::ranges::count_if(
      others, [&](const QueueEntry& other) { return other.uid == ours.uid && other.arrived_before(ours); });
  if (own_entries_ahead < std::exchange(own_entries_ahead_, own_entries_ahead)) passes_ = 0;

  std::vector<EntryId> ids;
  for (const ReservationEntry& reservation : reservations) {
    ids.push_back(reservation.id);
    const bool is_new = known_reservations_ && !std::ranges::binary_search(*known_reservations_, reservation.id);
    if (!is_new || reservation.uid == ours.uid) continue;
    const auto awaited =
        std::ranges::find_first_of(reservation.shares, ours.shares, {}, &SlotShare::slot, &SlotShare::slot);
    if (awaited != reservation.shares.end()) ++passes_;
  }
  std::ranges::sort(ids);
  known_reservations_ = std::move(ids);
}

}  // namespace gpuvane
