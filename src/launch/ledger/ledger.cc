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

// An offset is, from the top: the version (3 bits), the entry's id (18), a field (9) and room for one lock (33).
// The lock's start within that room and its length less one are the field's two 32-bit values.
constexpr int kRoomBits = 33;
constexpr int kFieldBits = 9;
constexpr int kIdBits = 18;
constexpr std::uint64_t kLedgerVersion = 1;
constexpr std::uint64_t kRoom = std::uint64_t{1} << kRoomBits;
constexpr std::uint64_t kSlot = kRoom << kFieldBits;
constexpr ByteRange kWholeLedger{kLedgerVersion * (kSlot << kIdBits), kSlot << kIdBits};
constexpr EntryId kTicketBit = 1U << (kIdBits - 1);

// Readers skip fields that they do not know.
enum LedgerField : unsigned {
  owner_field,             // uid, ticket number
  launcher_field,          // pid namespace, pid
  time_field,              // Unix time, seconds from then until it expires
  keeper_field,            // pid, 1 for a hold
  count_field,             // cards, policy
  limits_field,            // utilization, jobs or 0
  first_share_field = 16,  // place, MiB
};
constexpr std::size_t kMostShares = (1U << kFieldBits) - first_share_field;
constexpr std::uint32_t kAllMemory = 0xffff'ffff;

ByteRange slot_of(EntryId id) { return {kWholeLedger.start + id * kSlot, kSlot}; }
ByteRange room_of(EntryId id, unsigned field) { return {slot_of(id).start + field * kRoom, kRoom}; }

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

// The fields of one entry, whichever kind it is.
struct DecodedEntry {
  Claim claim;
  Ticket ticket;
  bool shares_our_pids = false;

  void take(unsigned field, std::uint32_t first, std::uint32_t second, std::uint32_t our_pid_namespace) {
    const auto bounded = [](std::uint32_t number) { return static_cast<int>(std::min(number, 1U << 30)); };
    if (field >= first_share_field) {
      claim.shares.push_back({first, second == kAllMemory ? std::nullopt : std::optional<double>(second)});
    } else if (field == owner_field) {
      claim.uid = first;
      ticket.number = second;
    } else if (field == launcher_field) {
      shares_our_pids = first == our_pid_namespace;
      claim.launcher = shares_our_pids ? bounded(second) : 0;
    } else if (field == time_field) {
      claim.since = WallTime(first * 1s);
      ticket.expires = claim.since + second * 1s;
    } else if (field == keeper_field) {
      claim.keeper = shares_our_pids ? bounded(first) : 0;
      claim.is_hold = second == 1;
    } else if (field == count_field) {
      ticket.need.count = std::max(1, bounded(first));
      if (second < kPolicyNames.names.size()) ticket.need.policy = static_cast<Policy>(second);
    } else if (field == limits_field) {
      ticket.need.max_utilization = bounded(first);
      if (second > 0) ticket.need.max_jobs = bounded(second);
    }
  }

  void move_to(Entries& entries) {
    if (claim.shares.empty()) return;
    if ((claim.id & kTicketBit) == 0) return entries.claims.push_back(std::move(claim));
    ticket.need.mib = claim.shares.front().mib;
    static_cast<Entry&>(ticket) = std::move(static_cast<Entry&>(claim));
    entries.tickets.push_back(std::move(ticket));
  }
};

Result<Fd> open_lease_directory() {
  Fd directory(open(lease_directory().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) return directory;
  const std::string why = errno_text(errno);
  return failure(
      "cannot open {}, whose locks hold the reservations: {}\nSet GPUVANE_LEASE_DIR to a local directory "
      "that every user of these GPUs can read",
      printable(lease_directory()), why);
}

Error in_lease_directory(const Error& error) {
  return failure("cannot use locks on {}: {}; set GPUVANE_LEASE_DIR to a local directory", printable(lease_directory()),
                 error.message)
      .value();
}

}  // namespace

Entries decode_entries(std::span<const ByteRange> locks, std::uint32_t our_pid_namespace) {
  Entries entries;
  DecodedEntry decoded;
  for (const ByteRange& lock : locks) {
    const std::uint64_t offset = lock.start - kWholeLedger.start;
    const auto id = static_cast<EntryId>(offset / kSlot);
    if (id != decoded.claim.id) std::exchange(decoded, {}).move_to(entries);
    decoded.claim.id = id;
    decoded.take(static_cast<unsigned>(offset % kSlot / kRoom), static_cast<std::uint32_t>(offset % kRoom),
                 static_cast<std::uint32_t>(lock.length - 1), our_pid_namespace);
  }
  decoded.move_to(entries);
  std::ranges::stable_sort(entries.claims, {}, &Claim::since);
  std::ranges::sort(entries.tickets, &Ticket::is_ahead_of);
  return entries;
}

Result<> Lease::claim(std::span<const Share> shares) {
  return take_slot(false, 0, system_clock().wall()).and_then([&] { return write_shares(shares); });
}

Result<> Lease::name_keeper(int pid, bool is_hold) const { return write(keeper_field, pid, is_hold ? 1 : 0); }

void Lease::shrink(std::size_t position, SlotKey place, std::optional<double> mib) const {
  const ByteRange room = room_of(id_, first_share_field + static_cast<unsigned>(position));
  const std::uint64_t kept = mib ? std::uint64_t{place} + encode_mib(mib) + 1 : 0;
  locks_.unlock({room.start + kept, room.length - kept});
}

Result<> Lease::queue(const Ticket& ticket) {
  const Need& need = ticket.need;
  return take_slot(true, ticket.number, ticket.since)
      .and_then([&] { return write(count_field, need.count, static_cast<std::uint32_t>(need.policy)); })
      .and_then([&] { return write(limits_field, need.utilization_limit(), need.max_jobs.value_or(0)); })
      .and_then([&] { return write_shares(ticket.shares); });
}

// A lock grows or shrinks at its end in one step, so that readers never see a value between the two.
Result<> Lease::set_expiry(WallTime since, WallTime expires) const {
  const std::uint32_t start = unix_seconds(since);
  const std::uint32_t lifetime = std::max(unix_seconds(expires), start) - start;
  const ByteRange room = room_of(id_, time_field);
  const std::uint64_t kept = std::uint64_t{start} + lifetime + 1;
  locks_.unlock({room.start + kept, room.length - kept});
  return write(time_field, start, lifetime);
}

void Lease::release() const { locks_.unlock(kWholeLedger); }

Result<> Lease::take_slot(bool is_ticket, std::uint32_t number, WallTime since) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    release();
    id_ = random_below(kTicketBit) | (is_ticket ? kTicketBit : 0);
    if (const auto written = write(owner_field, geteuid(), number); !written) return written;
    const auto rivals = locks_.list(slot_of(id_)).map_error(in_lease_directory);
    if (!rivals) return propagate(rivals);
    if (!rivals->empty()) continue;
    return write(launcher_field, pid_namespace(), getpid()).and_then([&] { return set_expiry(since, since); });
  }
  release();
  return failure("there is no room among the locks on {}", printable(lease_directory()));
}

Result<> Lease::write(unsigned field, std::uint32_t first, std::uint32_t second) const {
  return locks_.lock({room_of(id_, field).start + first, std::uint64_t{second} + 1}).map_error(in_lease_directory);
}

Result<> Lease::write_shares(std::span<const Share> shares) const {
  unsigned field = first_share_field;
  for (const Share& share : shares.first(std::min(shares.size(), kMostShares))) {
    if (const auto written = write(field++, share.place, encode_mib(share.mib)); !written) return written;
  }
  return {};
}

std::string lease_directory() { return environment("GPUVANE_LEASE_DIR").value_or("/dev/shm"); }

Result<Lease> open_lease() {
  return open_lease_directory().map([](Fd directory) { return Lease(std::move(directory), 0); });
}

Result<Ledger> Ledger::open() {
  return open_lease_directory().map([](Fd directory) { return Ledger(std::move(directory)); });
}

Result<Entries> Ledger::read() const {
  const auto locks = locks_.list(kWholeLedger).map_error(in_lease_directory);
  if (!locks) return propagate(locks);
  // Such a lock hides the entries under it.
  const auto is_foreign = [](ByteRange lock) { return lock.start / kRoom != lock.end() / kRoom; };
  if (std::ranges::any_of(*locks, is_foreign)) {
    return failure("another program has locked {}, so reservations cannot be read; see /proc/locks",
                   printable(lease_directory()));
  }
  return decode_entries(*locks, pid_namespace());
}

}  // namespace gpuvane
