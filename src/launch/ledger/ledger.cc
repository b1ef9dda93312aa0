#include "launch/ledger/ledger.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/text.h"
#include "launch/random.h"

namespace gpuvane {
namespace {

// From its highest bits down, a lock's offset holds the version (3 bits), the entry's id (18), a field number (9), and
// room for one lock (33). A field has two 32-bit values: the first is the lock's start within that room, and the second
// is its length less one.
constexpr int kRoomBits = 33;
constexpr int kFieldBits = 9;
constexpr int kIdBits = 18;
constexpr std::uint64_t kLedgerVersion = 1;
constexpr std::uint64_t kRoom = std::uint64_t{1} << kRoomBits;
constexpr std::uint64_t kEntryRange = kRoom << kFieldBits;
constexpr ByteRange kWholeLedger{kLedgerVersion * (kEntryRange << kIdBits), kEntryRange << kIdBits};
constexpr EntryId kQueuedBit = 1U << (kIdBits - 1);

// Beside each field are its two values. Readers skip fields that they do not know.
enum LedgerField : unsigned {
  owner_field,             // uid, number in the queue
  launcher_field,          // pid namespace, pid
  time_field,              // Unix time, seconds from then until it expires
  keeper_field,            // pid, 1 if made by `pick`
  count_field,             // cards, policy
  limits_field,            // utilization, jobs or 0
  turn_field,              // 0, 1 if it is overdue
  first_share_field = 16,  // slot key, MiB
};
constexpr std::size_t kMostShares = (1U << kFieldBits) - first_share_field;
constexpr std::uint32_t kAllMemory = 0xffff'ffff;

ByteRange range_of(EntryId id) { return {kWholeLedger.start + id * kEntryRange, kEntryRange}; }
ByteRange room_of(EntryId id, unsigned field) { return {range_of(id).start + field * kRoom, kRoom}; }

std::uint32_t encode_mib(std::optional<double> mib) {
  return mib ? static_cast<std::uint32_t>(std::clamp(std::ceil(*mib), 0.0, kAllMemory - 1.0)) : kAllMemory;
}

std::uint32_t unix_seconds(WallTime time) { return static_cast<std::uint32_t>(time.time_since_epoch() / 1s); }

std::uint32_t pid_namespace() {
  static const std::uint32_t inode = [] {
    struct stat link{};
    return stat("/proc/self/ns/pid", &link) == 0 ? static_cast<std::uint32_t>(link.st_ino) : 0;
  }();
  return inode;
}

// Collects the fields of one entry. Those that both kinds of entry have are gathered in `reservation`.
struct DecodedEntry {
  ReservationEntry reservation;
  QueueEntry queued{{}, 0, {}, {}, /*knows_user_order=*/false};
  bool shares_our_pids = false;

  void take(unsigned field, std::uint32_t first, std::uint32_t second, std::uint32_t our_pid_namespace) {
    const auto bounded = [](std::uint32_t number) { return static_cast<int>(std::min(number, 1U << 30)); };
    if (field >= first_share_field) {
      reservation.shares.push_back({first, second == kAllMemory ? std::nullopt : std::optional<double>(second)});
    } else if (field == owner_field) {
      reservation.uid = first;
      queued.number = second;
    } else if (field == launcher_field) {
      shares_our_pids = first == our_pid_namespace;
      reservation.launcher = shares_our_pids ? bounded(second) : 0;
    } else if (field == time_field) {
      reservation.since = WallTime(first * 1s);
      queued.expires = reservation.since + second * 1s;
    } else if (field == keeper_field) {
      reservation.keeper = shares_our_pids ? bounded(first) : 0;
      reservation.is_pick = second == 1;
    } else if (field == count_field) {
      queued.need.count = std::max(1, bounded(first));
      if (second < kPolicyNames.names.size()) queued.need.policy = static_cast<Policy>(second);
    } else if (field == limits_field) {
      queued.need.max_utilization = bounded(first);
      if (second > 0) queued.need.max_jobs = bounded(second);
    } else if (field == turn_field) {
      queued.knows_user_order = true;
      queued.is_overdue = second == 1;
    }
  }

  void move_to(LedgerEntries& entries) {
    if (reservation.shares.empty()) return;
    if ((reservation.id & kQueuedBit) == 0) return entries.reservations.push_back(std::move(reservation));
    queued.need.mib = reservation.shares.front().mib;
    static_cast<LedgerEntry&>(queued) = std::move(static_cast<LedgerEntry&>(reservation));
    entries.queue.push_back(std::move(queued));
  }
};

Result<Fd> open_ledger_directory() {
  Fd directory(open(ledger_directory().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) return directory;
  const std::string why = errno_text(errno);
  return failure(
      "cannot open {}, whose locks hold the reservations: {}\nSet GPUVANE_LEASE_DIR to a local directory "
      "that every user of these GPUs can read",
      printable(ledger_directory()), why);
}

Error in_ledger_directory(const Error& error) {
  return failure("cannot use locks on {}: {}; set GPUVANE_LEASE_DIR to a local directory",
                 printable(ledger_directory()), error.message)
      .value();
}

}  // namespace

LedgerEntries decode_entries(std::span<const ByteRange> locks, std::uint32_t our_pid_namespace) {
  LedgerEntries entries;
  DecodedEntry decoded;
  for (const ByteRange& lock : locks) {
    const std::uint64_t offset = lock.start - kWholeLedger.start;
    const auto id = static_cast<EntryId>(offset / kEntryRange);
    if (id != decoded.reservation.id) std::exchange(decoded, {}).move_to(entries);
    decoded.reservation.id = id;
    decoded.take(static_cast<unsigned>(offset % kEntryRange / kRoom), static_cast<std::uint32_t>(offset % kRoom),
                 static_cast<std::uint32_t>(lock.length - 1), our_pid_namespace);
  }
  decoded.move_to(entries);
  std::ranges::stable_sort(entries.reservations, {}, &ReservationEntry::since);
  std::ranges::sort(entries.queue, &QueueEntry::arrived_before);
  return entries;
}

Result<> LedgerHandle::reserve(std::span<const SlotShare> shares, WallTime now) {
  return take_id(false, 0, now).and_then([&] { return write_shares(shares); });
}

Result<> LedgerHandle::name_keeper(int pid, bool is_pick) const { return write(keeper_field, pid, is_pick ? 1 : 0); }

void LedgerHandle::shrink(std::size_t position, SlotKey slot, std::optional<double> mib) const {
  const ByteRange room = room_of(id_, first_share_field + static_cast<unsigned>(position));
  const std::uint64_t kept = mib ? std::uint64_t{slot} + encode_mib(mib) + 1 : 0;
  locks_.unlock({room.start + kept, room.length - kept});
}

Result<> LedgerHandle::enqueue(const QueueEntry& queued) {
  const Need& need = queued.need;
  return take_id(true, queued.number, queued.since)
      .and_then([&] { return write(count_field, need.count, static_cast<std::uint32_t>(need.policy)); })
      .and_then([&] { return write(limits_field, need.utilization_limit(), need.max_jobs.value_or(0)); })
      .and_then([&] { return write(turn_field, 0, queued.is_overdue ? 1 : 0); })
      .and_then([&] { return write_shares(queued.shares); });
}

// A lock grows or shrinks at its end in one step, so readers see the old expiry or the new one, and never a value in
// between.
Result<> LedgerHandle::set_expiry(WallTime since, WallTime expires) const {
  const std::uint32_t start = unix_seconds(since);
  const std::uint32_t lifetime = std::max(unix_seconds(expires), start) - start;
  const ByteRange room = room_of(id_, time_field);
  const std::uint64_t kept = std::uint64_t{start} + lifetime + 1;
  locks_.unlock({room.start + kept, room.length - kept});
  return write(time_field, start, lifetime);
}

void LedgerHandle::release() const { locks_.unlock(kWholeLedger); }

Result<> LedgerHandle::take_id(bool is_queued, std::uint32_t number, WallTime since) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    release();
    const auto preferred = std::exchange(preferred_id_, std::nullopt);
    id_ = (preferred ? *preferred % kQueuedBit : random_reservation_id()) | (is_queued ? kQueuedBit : 0);
    if (const auto written = write(owner_field, geteuid(), number); !written) return written;
    const auto rivals = locks_.list(range_of(id_)).map_error(in_ledger_directory);
    if (!rivals) return propagate(rivals);
    if (!rivals->empty()) continue;
    return write(launcher_field, pid_namespace(), getpid()).and_then([&] { return set_expiry(since, since); });
  }
  release();
  return failure("there is no room among the locks on {}", printable(ledger_directory()));
}

Result<> LedgerHandle::write(unsigned field, std::uint32_t first, std::uint32_t second) const {
  return locks_.lock({room_of(id_, field).start + first, std::uint64_t{second} + 1}).map_error(in_ledger_directory);
}

Result<> LedgerHandle::write_shares(std::span<const SlotShare> shares) const {
  unsigned field = first_share_field;
  for (const SlotShare& share : shares.first(std::min(shares.size(), kMostShares))) {
    if (const auto written = write(field++, share.slot, encode_mib(share.mib)); !written) return written;
  }
  return {};
}

EntryId random_reservation_id() { return random_below(kQueuedBit); }

std::string ledger_directory() { return environment("GPUVANE_LEASE_DIR").value_or("/dev/shm"); }

Result<LedgerHandle> open_ledger_handle() {
  return open_ledger_directory().map([](Fd directory) { return LedgerHandle(std::move(directory), 0); });
}

Result<Ledger> Ledger::open() {
  return open_ledger_directory().map([](Fd directory) { return Ledger(std::move(directory)); });
}

// This lock is the same as the entry's first, so readers see the two as one. Alone it has no shares, and is no entry.
Result<> Ledger::hold_id(EntryId id) const { return locks_.lock({room_of(id, owner_field).start + geteuid(), 1}); }

void Ledger::release_id(EntryId id) const { locks_.unlock(range_of(id)); }

Result<LedgerEntries> Ledger::read(std::span<const EntryId> skipped) const {
  std::vector<ByteRange> locks;
  std::uint64_t from = kWholeLedger.start;
  for (std::size_t i = 0; i <= skipped.size(); ++i) {
    const ByteRange gap = i < skipped.size() ? range_of(skipped[i]) : ByteRange{kWholeLedger.end(), 0};
    if (from < gap.start) {
      const auto found = locks_.list({from, gap.start - from}).map_error(in_ledger_directory);
      if (!found) return propagate(found);
      locks.insert(locks.end(), found->begin(), found->end());
    }
    from = gap.end();
  }
  // A lock that spans more than one field is not ours, and hides the entries under it.
  const auto is_foreign = [](ByteRange lock) { return lock.start / kRoom != lock.end() / kRoom; };
  if (std::ranges::any_of(locks, is_foreign)) {
    return failure("another program has locked {}, so reservations cannot be read; see /proc/locks",
                   printable(ledger_directory()));
  }
  return decode_entries(locks, pid_namespace());
}

}  // namespace gpuvane
