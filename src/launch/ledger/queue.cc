#include "launch/ledger/queue.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "host/procfs.h"

namespace gpuvane {
namespace {

// How long an entry lasts without being renewed. The ledger rounds times down to whole seconds, and one try can take
// over two seconds on a slow card.
constexpr Duration kQueueEntryLife = 4s;

bool is_stopped(int pid, const ProcFs& processes) {
  return pid > 0 && processes.stat(pid).value_or(ProcessStat()).state == 'T';
}

// After the date has been set back, an abandoned entry would seem to last far into the future. The upper bound rules
// that out.
bool is_current(const QueueEntry& entry, WallTime now) {
  return now < entry.expires && entry.expires <= now + 2 * kQueueEntryLife;
}

std::vector<QueueEntry> current_entries(std::vector<QueueEntry> queue, WallTime now) {
  std::erase_if(queue, [&](const QueueEntry& entry) { return !is_current(entry, now); });
  return queue;
}

std::vector<QueueEntry> without_stopped(std::vector<QueueEntry> queue, const ProcFs& processes) {
  std::erase_if(queue, [&](const QueueEntry& entry) { return is_stopped(entry.launcher, processes); });
  return queue;
}

}  // namespace

std::vector<QueueEntry> live_entries(const LedgerEntries& entries, const LaunchContext& context) {
  std::vector<QueueEntry> queue = current_entries(entries.queue, context.wall());
  sort_by_turn(queue, entries.reservations);
  return without_stopped(std::move(queue), context.processes());
}

std::vector<QueueEntry> QueuePosition::ahead(const LedgerEntries& entries) {
  read_at_ = context_.steady();
  if (read_at_ - renewed_ >= kQueueEntryLife) leave();
  std::vector<QueueEntry> queue = current_entries(entries.queue, context_.wall());
  std::erase_if(queue, [&](const QueueEntry& other) { return other.id == handle_.id(); });
  if (entry_) passes_.observe(*entry_, queue, entries.reservations);
  const QueueEntry newcomer{{.id = handle_.id(), .uid = geteuid()}, std::numeric_limits<std::uint32_t>::max()};
  queue.push_back(entry_.value_or(newcomer));
  sort_by_turn(queue, entries.reservations);
  queue.erase(std::ranges::find(queue, handle_.id(), &QueueEntry::id), queue.end());
  return without_stopped(std::move(queue), context_.processes());
}

Result<> QueuePosition::stay(const Need& need, std::span<const SlotKey> candidates, std::span<const QueueEntry> queue) {
  const WallTime now = context_.wall();
  QueueEntry wanted{{.since = now}, queue.empty() ? 0 : queue.back().number + 1, need};
  if (entry_) wanted = {{.since = std::min(entry_->since, now)}, entry_->number, need};
  wanted.uid = geteuid();
  wanted.is_overdue = passes_.is_overdue();
  for (const SlotKey key : candidates) wanted.shares.push_back({key, need.mib});
  // The size is stored in the shares, so an entry without candidates gets one that names no slot.
  if (wanted.shares.empty()) wanted.shares.push_back({0, need.mib});

  if (!entry_ || entry_->need != need || entry_->since != wanted.since || entry_->is_overdue != wanted.is_overdue ||
      !std::ranges::equal(entry_->shares, wanted.shares, {}, &SlotShare::slot, &SlotShare::slot)) {
    if (const auto written = handle_.enqueue(wanted); !written) return written;
    entry_ = std::move(wanted);
    entry_->id = handle_.id();
  }
  // The time of ahead() and not the present: if we were stopped since then, the next ahead() must notice.
  renewed_ = read_at_;
  entry_->expires = now + kQueueEntryLife;
  return handle_.set_expiry(entry_->since, entry_->expires);
}

void QueuePosition::leave() {
  passes_ = {};
  if (std::exchange(entry_, std::nullopt)) handle_.release();
}

}  // namespace gpuvane
