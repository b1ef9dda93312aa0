#include "launch/ledger/reservations.h"

#include <algorithm>

#include "launch/ledger/holders.h"
#include "launch/ledger/queue.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

Bookings read_bookings(const Frame& frame) {
  const auto entries = Ledger::open().and_then([](const Ledger& ledger) { return ledger.read(); });
  if (!entries || (entries->claims.empty() && entries->tickets.empty())) return {};

  Bookings bookings;
  const std::vector<Place> places = PlaceMapper().map(frame, entries->claims);
  for (const Place& place : places) {
    for (const Booking& booking : place.bookings) {
      const double claimed = booking.mib.value_or(std::max(place.total_mib - place.foreign_mib, 0.0));
      bookings.reservations.push_back({.gpu = place.gpu(),
                                       .instance = place.is_mig() ? place.instances.front().uuid : "",
                                       .claim_mib = booking.mib,
                                       .unallocated_mib = std::max(claimed - booking.allocated_mib, 0.0),
                                       .holder = holder_of(booking.claim),
                                       .since = booking.claim.since});
    }
  }
  for (const Ticket& ticket : live_tickets(entries->tickets, system_clock().wall())) {
    Waiter waiter{.num_gpus = ticket.need.count,
                  .claim_mib = ticket.need.mib,
                  .holder = holder_of(ticket),
                  .since = ticket.since};
    for (const Place& place : places) {
      const bool is_wanted = std::ranges::count(ticket.shares, place.key, &Share::place) > 0;
      if (is_wanted && std::ranges::count(waiter.gpus, place.gpu()) == 0) waiter.gpus.push_back(place.gpu());
    }
    bookings.waiters.push_back(std::move(waiter));
  }
  return bookings;
}

}  // namespace gpuvane
