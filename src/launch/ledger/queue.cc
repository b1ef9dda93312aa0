#include "launch/ledger/queue.h"

#include <algorithm>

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

}  // namespace

std::vector<QueueEntry> live_entries(std::span<const QueueEntry> queue, const LaunchContext& context) {
  const WallTime now = context.wall();
  std::vector<QueueEntry> live;
  std::ranges::copy_if(queue, std::back_inserter(live), [&](const QueueEntry& entry) {
    return is_current(entry, now) && !is_stopped(entry.launcher, context.processes());
  });
  return live;
}

std::vector<QueueEntry> QueuePosition::ahead(std::span<const QueueEntry> queue) {
  read_at_ = context_.steady();
  if (read_at_ - renewed_ >= kQueueEntryLife) leave();
  const auto is_behind = [&](const QueueEntry& other) { return entry_ && !other.is_ahead_of(*entry_); };
  std::vector<QueueEntry> before = live_entries({queue.begin(), std::ranges::find_if(queue, is_behind)}, context_);
  std::erase_if(before, [&](const QueueEntry& other) { return other.id == handle_.id(); });
  return before;
}

Result<> QueuePosition::stay(const Need& need, std::span<const SlotKey> candidates, std::span<const QueueEntry> queue) {
  const WallTime now = context_.wall();
  QueueEntry wanted{{.since = now}, queue.empty() ? 0 : queue.back().number + 1, need};
  if (entry_) wanted = {{.since = std::min(entry_->since, now)}, entry_->number, need};
  for (const SlotKey key : candidates) wanted.shares.push_back({key, need.mib});
  // The size is stored in the shares, so an entry without candidates gets one that names no slot.
  if (wanted.shares.empty()) wanted.shares.push_back({0, need.mib});

  if (!entry_ || entry_->need != need || entry_->since != wanted.since ||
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
  if (std::exchange(entry_, std::nullopt)) handle_.release();
}

}  // namespace gpuvane
