#pragma once

// The ledger lists the machine's reservations (room held for a job) and its queue entries (jobs that wait).
//
// It is not a file. Each entry is a set of byte-range locks on a directory that everyone can read, and the offset and
// length of a lock carry its data. So any user can add an entry and list the others, nobody can delete another's, and
// the kernel removes an entry when its processes end. docs/stored-formats.md has the layout.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/ledger/range_locks.h"
#include "launch/placement/request.h"

namespace gpuvane {

// Names a slot, which is a card or a MIG instance. It is a hash that every launcher computes alike.
using SlotKey = std::uint32_t;
using EntryId = std::uint32_t;

struct SlotShare {
  SlotKey slot = 0;
  std::optional<double> mib;  // none for the whole slot
};

// What reservations and queue entries have in common. An entry is written and read one lock at a time, so a new one may
// lack some of its parts. A pid is 0 if it belongs to another pid namespace.
struct LedgerEntry {
  EntryId id = 0;
  std::optional<unsigned> uid;
  int launcher = 0;
  WallTime since;
  std::vector<SlotShare> shares;
};

struct ReservationEntry : LedgerEntry {
  // The pid of its keeper (see run/keeper.h). The memory of the keeper's descendants counts towards the reservation.
  int keeper = 0;
  // True if `pick` made it. Such a keeper has no descendants, and shrinks the reservation as the job's memory shows up.
  bool is_pick = false;
};

// A job that waits. Its shares name the slots that it would accept, in order of preference.
struct QueueEntry : LedgerEntry {
  std::uint32_t number = 0;
  Need need;
  WallTime expires;
  // False if its launcher knows only the order of arrival, as that of version 0.1 does.
  bool knows_user_order = true;
  bool is_overdue = false;  // other users' jobs have started so often that none may pass it any more

  bool arrived_before(const QueueEntry& other) const {
    return std::pair(number, id) < std::pair(other.number, other.id);
  }
};

struct LedgerEntries {
  std::vector<ReservationEntry> reservations;
  std::vector<QueueEntry> queue;  // in the order of arrival
};

// `locks` must be sorted by their start.
LedgerEntries decode_entries(std::span<const ByteRange> locks, std::uint32_t our_pid_namespace);

// Writes one entry of our own. The entry lasts until it is released, or until the last copy of the descriptor is
// closed.
class LedgerHandle {
 public:
  // Takes over the descriptor of an entry that another process made.
  LedgerHandle(Fd descriptor, EntryId id) : locks_(std::move(descriptor)), id_(id) {}

  // The next reservation gets this id, if no other has it.
  void prefer_id(EntryId id) { preferred_id_ = id; }

  Result<> reserve(std::span<const SlotShare> shares, WallTime now);
  Result<> name_keeper(int pid, bool is_pick = false) const;

  // Lowers the share at `position` of a reservation to `mib`. Without `mib`, it removes that share.
  void shrink(std::size_t position, SlotKey slot, std::optional<double> mib) const;

  // A queue entry counts only until it expires. A new one has already expired, so that nobody acts on it half written:
  // call set_expiry() next.
  Result<> enqueue(const QueueEntry& queued);
  Result<> set_expiry(WallTime since, WallTime expires) const;

  // Removes the entry, whoever else has a copy of the descriptor. The handle can be used again.
  void release() const;

  // Closes our copy of the descriptor. The entry lasts as long as another process has one.
  void let_go() { locks_ = RangeLocks(Fd()); }

  EntryId id() const { return id_; }
  int descriptor() const { return locks_.descriptor(); }

  // Tells the handle which entry a forked copy of this process has made through it.
  void adopt(EntryId id) { id_ = id; }

 private:
  Result<> take_id(bool is_queued, std::uint32_t number, WallTime since);
  Result<> write(unsigned field, std::uint32_t first, std::uint32_t second) const;
  Result<> write_shares(std::span<const SlotShare> shares) const;

  RangeLocks locks_;
  EntryId id_;
  std::optional<EntryId> preferred_id_;
};

EntryId random_reservation_id();

// GPUVANE_LEASE_DIR, or /dev/shm.
std::string ledger_directory();

// A handle that has no entry yet.
Result<LedgerHandle> open_ledger_handle();

class Ledger {
 public:
  static Result<Ledger> open();

  // Leaves out the entries `skipped`, which must be in order.
  Result<LedgerEntries> read(std::span<const EntryId> skipped = {}) const;

  // Keeps the id of a reservation of ours from being taken again, also after that has ended.
  Result<> hold_id(EntryId id) const;
  void release_id(EntryId id) const;

 private:
  explicit Ledger(Fd directory) : locks_(std::move(directory)) {}

  RangeLocks locks_;
};

}  // namespace gpuvane
