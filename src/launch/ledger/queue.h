#pragma once

// The queue has no server. Each waiting launcher writes a queue entry with a number one above the highest that it saw,
// and renews the entry every time it tries to start. An entry that is not renewed expires, so a launcher that is
// stopped or stuck delays the others by a few seconds at most. turns.h says whose turn comes first.

#include <optional>
#include <span>
#include <vector>

#include "launch/context.h"
#include "launch/ledger/ledger.h"
#include "launch/ledger/turns.h"

namespace gpuvane {

// The entries that still count: those that have not expired, and whose launcher is not stopped (as by Ctrl-Z). The
// first in line comes first.
std::vector<QueueEntry> live_entries(const LedgerEntries& entries, const LaunchContext& context);

// One launcher's position in the queue, which it must keep renewing by calling ahead() and then stay().
class QueuePosition {
 public:
  QueuePosition(LedgerHandle handle, LaunchContext context)
      : handle_(std::move(handle)), context_(std::move(context)) {}

  // The live entries that come before ours. If we have none, or have let ours expire, we are the latest arrival.
  std::vector<QueueEntry> ahead(const LedgerEntries& entries);

  // Joins the back of the queue, or renews our entry. An entry without candidates keeps its position but delays nobody.
  Result<> stay(const Need& need, std::span<const SlotKey> candidates, std::span<const QueueEntry> queue);

  void leave();

 private:
  LedgerHandle handle_;
  LaunchContext context_;
  std::optional<QueueEntry> entry_;
  PassCounter passes_;
  // These are by the steady clock, so that setting the date costs nobody their position.
  SteadyTime renewed_;
  SteadyTime read_at_;
};

}  // namespace gpuvane
