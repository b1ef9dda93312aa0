#include "launch/ledger/own_reservations.h"

#include <algorithm>

namespace gpuvane {

EntryId OwnReservations::next_id() const {
  EntryId id = first_id_;
  for (auto ours = entries_.lower_bound(id);; ++id) {
    if (ours != entries_.end() && ours->first == id) {
      ++ours;
    } else if (std::ranges::count(others_, id) == 0) {
      return id;
    }
  }
}

void OwnReservations::remember(const Ledger& ledger, EntryId id) {
  if (ledger.hold_id(id)) entries_[id].reset();
}

void OwnReservations::forget(const Ledger& ledger, EntryId id) {
  if (entries_.erase(id) > 0) ledger.release_id(id);
}

Result<LedgerEntries> OwnReservations::read(const Ledger& ledger) {
  std::vector<EntryId> known;
  for (const auto& [id, entry] : entries_) {
    if (entry) known.push_back(id);
  }
  auto read = ledger.read(known);
  if (!read) return read;
  std::vector<ReservationEntry>& reservations = read->reservations;
  others_.clear();
  for (const ReservationEntry& reservation : reservations) {
    const auto ours = entries_.find(reservation.id);
    if (ours == entries_.end()) {
      others_.push_back(reservation.id);
    } else if (reservation.keeper != 0) {
      ours->second = reservation;
    }
  }
  if (known.empty()) return read;
  reservations.reserve(reservations.size() + known.size());
  for (const auto& [id, entry] : entries_) {
    if (std::ranges::binary_search(known, id)) reservations.push_back(*entry);
  }
  std::ranges::sort(reservations, {}, [](const ReservationEntry& entry) { return std::pair(entry.since, entry.id); });
  return read;
}

}  // namespace gpuvane
