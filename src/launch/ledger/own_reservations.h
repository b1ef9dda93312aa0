#pragma once

// Lets a launcher with hundreds of jobs read the ledger at a small cost.
//
// The kernel names one lock at a time, and goes through all of them for each, so a reading costs the square of the
// number of entries. But a job's reservation stays the same once it names its keeper. So the launcher remembers those
// of its own jobs, gives them neighbouring ids, and asks the kernel only about the rest. It holds each of those ids
// itself until it forgets the entry, so that no other launcher's entry can come to lie where it does not look.

#include <map>
#include <optional>
#include <vector>

#include "launch/ledger/ledger.h"

namespace gpuvane {

class OwnReservations {
 public:
  // An id beside ours that was free at the last reading.
  EntryId next_id() const;

  // Call it while the entry's handle is still open. Readings have the entry until forget(), even if it has ended.
  void remember(const Ledger& ledger, EntryId id);
  void forget(const Ledger& ledger, EntryId id);

  Result<LedgerEntries> read(const Ledger& ledger);

 private:
  EntryId first_id_ = random_reservation_id();
  std::map<EntryId, std::optional<ReservationEntry>> entries_;  // empty until it has been read with its keeper
  std::vector<EntryId> others_;
};

}  // namespace gpuvane
