#include "launch/ledger/queue.h"

#include <algorithm>

#include "host/procfs.h"

namespace gpuvane {
namespace {

// The ledger rounds down to whole seconds, and a waiter can spend over two on a slow card.
constexpr Duration kTicketLife = 4s;

bool is_stopped(int pid) { return pid > 0 && ProcFs("").stat(pid).value_or(ProcessStat()).state == 'T'; }

// The upper bound matters when the wall clock has stepped back.
bool is_current(const Ticket& ticket, WallTime now) {
  return now < ticket.expires && ticket.expires <= now + 2 * kTicketLife;
}

}  // namespace

std::vector<Ticket> live_tickets(std::span<const Ticket> tickets, WallTime now) {
  std::vector<Ticket> live;
  std::ranges::copy_if(tickets, std::back_inserter(live),
                       [&](const Ticket& ticket) { return is_current(ticket, now) && !is_stopped(ticket.launcher); });
  return live;
}

std::vector<Ticket> QueuePlace::ahead(std::span<const Ticket> tickets) {
  looked_ = system_clock().steady();
  if (looked_ - renewed_ >= kTicketLife) leave();
  const WallTime now = system_clock().wall();
  const auto is_behind = [&](const Ticket& other) { return ticket_ && !other.is_ahead_of(*ticket_); };
  std::vector<Ticket> before = live_tickets({tickets.begin(), std::ranges::find_if(tickets, is_behind)}, now);
  std::erase_if(before, [&](const Ticket& other) { return other.id == lease_.id(); });
  return before;
}

Result<> QueuePlace::stay(const Need& need, std::span<const SlotKey> candidates, std::span<const Ticket> tickets) {
  const WallTime now = system_clock().wall();
  Ticket wanted{{.since = now}, tickets.empty() ? 0 : tickets.back().number + 1, need};
  if (ticket_) wanted = {{.since = std::min(ticket_->since, now)}, ticket_->number, need};
  for (const SlotKey key : candidates) wanted.shares.push_back({key, need.mib});
  // A share that names no card still tells the size.
  if (wanted.shares.empty()) wanted.shares.push_back({0, need.mib});

  if (!ticket_ || ticket_->need != need || ticket_->since != wanted.since ||
      !std::ranges::equal(ticket_->shares, wanted.shares, {}, &Share::place, &Share::place)) {
    if (const auto queued = lease_.queue(wanted); !queued) return queued;
    ticket_ = std::move(wanted);
    ticket_->id = lease_.id();
  }
  renewed_ = looked_;  // not now, which would hide a stop since ahead()
  ticket_->expires = now + kTicketLife;
  return lease_.set_expiry(ticket_->since, ticket_->expires);
}

void QueuePlace::leave() {
  if (std::exchange(ticket_, std::nullopt)) lease_.release();
}

}  // namespace gpuvane
