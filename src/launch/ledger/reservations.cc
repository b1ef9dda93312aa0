#include "launch/ledger/reservations.h"

#include <algorithm>

#include "launch/ledger/holders.h"
#include "launch/ledger/queue.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

LedgerView read_ledger_view(const Frame& frame) {
  const auto entries = Ledger::open().and_then([](const Ledger& ledger) { return ledger.read(); });
  if (!entries || (entries->reservations.empty() && entries->queue.empty())) return {};

  const LaunchContext context = live_context();
  LedgerView ledger_view;
  const std::vector<GpuSlot> slots = SlotMapper(context.processes()).map(frame, entries->reservations);
  for (const GpuSlot& slot : slots) {
    for (const SlotReservation& reservation : slot.reservations) {
      const double reserved = reservation.mib.value_or(std::max(slot.total_mib - slot.unreserved_mib, 0.0));
      ledger_view.reservations.push_back({.gpu = slot.gpu(),
                                          .instance = slot.is_mig() ? slot.instances.front().uuid : "",
                                          .reserved_mib = reservation.mib,
                                          .unallocated_mib = std::max(reserved - reservation.allocated_mib, 0.0),
                                          .holder = holder_of(reservation.entry, context.processes()),
                                          .since = reservation.entry.since});
    }
  }
  for (const QueueEntry& queued : live_entries(*entries, context)) {
    QueuedJob waiter{.num_gpus = queued.need.count,
                     .reserved_mib = queued.need.mib,
                     .holder = holder_of(queued, context.processes()),
                     .since = queued.since};
    for (const GpuSlot& slot : slots) {
      const bool is_wanted = std::ranges::count(queued.shares, slot.key, &SlotShare::slot) > 0;
      if (is_wanted && std::ranges::count(waiter.gpus, slot.gpu()) == 0) waiter.gpus.push_back(slot.gpu());
    }
    ledger_view.queue.push_back(std::move(waiter));
  }
  return ledger_view;
}

}  // namespace gpuvane
