#pragma once

#include <optional>
#include <span>
#include <vector>

#include "launch/ledger/ledger.h"

namespace gpuvane {

// The tickets that still count: not expired, and not of a process that has been stopped.
std::vector<Ticket> live_tickets(std::span<const Ticket> tickets, WallTime now);

// One launcher's place in the queue, which it must keep renewing.
class QueuePlace {
 public:
  explicit QueuePlace(Lease lease) : lease_(std::move(lease)) {}

  // The live tickets that come before us: all of them if we have none, or have let ours expire.
  std::vector<Ticket> ahead(std::span<const Ticket> tickets);

  // Joins the back of the queue, or stays in it. A ticket without candidates keeps its place and holds nobody up.
  Result<> stay(const Need& need, std::span<const SlotKey> candidates, std::span<const Ticket> tickets);

  void leave();

 private:
  Lease lease_;
  std::optional<Ticket> ticket_;
  SteadyTime renewed_;  // by this clock, so that a step of the date costs nobody their place
  SteadyTime looked_;
};

}  // namespace gpuvane
