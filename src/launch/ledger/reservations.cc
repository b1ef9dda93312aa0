#include "launch/ledger/reservations.h"

#include <algorithm>

#include "launch/ledger/holders.h"
#include "launch/ledger/queue.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

LedgerView read_ledger_view(const Frame& frame) {
  const auto entries = Ledger::open().and_then([](const Ledger& ledger) { return ledger.read(); });
  if (!entries || (entries->claims.empty() && entries->tickets.empty())) return {};

  LedgerView ledger_view;
  const std::vector<GpuSlot> places = SlotMapper().map(frame, entries->claims);
  for (const GpuSlot& place : places) {
    for (const Booking& booking : place.ledger_view) {
      const double claimed = booking.mib.value_or(std::max(place.total_mib - place.foreign_mib, 0.0));
      ledger_view.reservations.push_back({.gpu = place.gpu(),
                                          .instance = place.is_mig() ? place.instances.front().uuid : "",
                                          .reserved_mib = booking.mib,
                                          .unallocated_mib = std::max(claimed - booking.allocated_mib, 0.0),
                                          .holder = holder_of(booking.claim),
                                          .since = booking.claim.since});
    }
  }
  for (const Ticket& ticket : live_tickets(entries->tickets, system_clock().wall())) {
    QueuedJob waiter{.num_gpus = ticket.need.count,
                     .reserved_mib = ticket.need.mib,
                     .holder = holder_of(ticket),
                     .since = ticket.since};
    for (const GpuSlot& place : places) {
      const bool is_wanted = std::ranges::count(ticket.shares, place.key, &Share::place) > 0;
      if (is_wanted && std::ranges::count(waiter.gpus, place.gpu()) == 0) waiter.gpus.push_back(place.gpu());
    }
    ledger_view.queue.push_back(std::move(waiter));
  }
  return ledger_view;
}

}  // namespace gpuvane
