#pragma once

// The machine's reservations and waiting jobs. There is no file: each entry is a set of locks on a directory that
// everyone can read, so none can be deleted, forged by a link or left behind. docs/stored-formats.md has the layout.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/ledger/range_locks.h"
#include "launch/placement/request.h"

namespace gpuvane {

// A hash that every launcher gives to the same card or MIG instance.
using SlotKey = std::uint32_t;
using EntryId = std::uint32_t;

struct Share {
  SlotKey place = 0;
  std::optional<double> mib;  // none for all of it
};

// It is read lock by lock, so a new entry may lack some of its parts. Pids are 0 if they are of another namespace.
struct Entry {
  EntryId id = 0;
  std::optional<unsigned> uid;
  int launcher = 0;
  WallTime since;
  std::vector<Share> shares;
};

struct Claim : Entry {
  int keeper = 0;        // the process whose descendants' memory counts towards the claim
  bool is_hold = false;  // made by `pick`: its keeper has no descendants, and shrinks it instead
};

// Its shares are the places that it would take, in order of preference.
struct Ticket : Entry {
  std::uint32_t number = 0;
  Need need;
  WallTime expires;

  bool is_ahead_of(const Ticket& other) const { return std::pair(number, id) < std::pair(other.number, other.id); }
};

struct Entries {
  std::vector<Claim> claims;
  std::vector<Ticket> tickets;  // first in line first
};

// `locks` must be in order.
Entries decode_entries(std::span<const ByteRange> locks, std::uint32_t our_pid_namespace);

// One entry of ours. It lasts until it is released, or until the last copy of its descriptor is closed.
class Lease {
 public:
  // Takes over the descriptor of an entry that another process made.
  Lease(Fd descriptor, EntryId id) : locks_(std::move(descriptor)), id_(id) {}

  Result<> claim(std::span<const Share> shares);
  Result<> name_keeper(int pid, bool is_hold = false) const;

  // Lowers the `position`th share of a claim to `mib`, or to nothing at all.
  void shrink(std::size_t position, SlotKey place, std::optional<double> mib) const;

  // A ticket counts only until it expires, which at first it has.
  Result<> queue(const Ticket& ticket);
  Result<> set_expiry(WallTime since, WallTime expires) const;

  // Ends it for every copy of the descriptor. The lease can be used again.
  void release() const;

  // Closes our copy of the descriptor, and leaves the entry to the others.
  void let_go() { locks_ = RangeLocks(Fd()); }

  EntryId id() const { return id_; }
  int descriptor() const { return locks_.descriptor(); }

  // For when a forked copy of us made the entry.
  void adopt(EntryId id) { id_ = id; }

 private:
  Result<> take_slot(bool is_ticket, std::uint32_t number, WallTime since);
  Result<> write(unsigned field, std::uint32_t first, std::uint32_t second) const;
  Result<> write_shares(std::span<const Share> shares) const;

  RangeLocks locks_;
  EntryId id_;
};

// GPUVANE_LEASE_DIR, or /dev/shm.
std::string lease_directory();

// A lease that holds nothing yet.
Result<Lease> open_lease();

class Ledger {
 public:
  static Result<Ledger> open();

  Result<Entries> read() const;

 private:
  explicit Ledger(Fd directory) : locks_(std::move(directory)) {}

  RangeLocks locks_;
};

}  // namespace gpuvane
