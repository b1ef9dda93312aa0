#pragma once

// Whose turn comes first in the queue. Between users, the one who holds fewer cards goes first, and otherwise the job
// that arrived first. A job that has been passed too often is overdue, and counts as if its user held nothing.

#include <optional>
#include <span>
#include <vector>

#include "launch/ledger/ledger.h"

namespace gpuvane {

inline constexpr int kMostPasses = 16;

// Puts the first in line first. Every launcher gets the same order from the same ledger.
void sort_by_turn(std::span<QueueEntry> queue, std::span<const ReservationEntry> reservations);

// Counts the jobs of other users that start on the slots which one of ours waits for.
class PassCounter {
 public:
  void observe(const QueueEntry& ours, std::span<const QueueEntry> others,
               std::span<const ReservationEntry> reservations);

  bool is_overdue() const { return passes_ >= kMostPasses; }

 private:
  int passes_ = 0;
  long own_entries_ahead_ = 0;
  std::optional<std::vector<EntryId>> known_reservations_;  // sorted
};

}  // namespace gpuvane
