#include "engine/threads/reservation_poller.h"

#include <mutex>

namespace gpuvane {

struct ReservationPoller::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    const std::shared_ptr<const Frame> asked = frame;
    lock.unlock();
    auto found = std::make_shared<const LedgerView>(read(*asked));
    lock.lock();
    ledger_view = std::move(found);
  }

  LedgerViewReader read;
  std::mutex mutex;
  std::shared_ptr<const Frame> frame;
  std::shared_ptr<const LedgerView> ledger_view = std::make_shared<const LedgerView>();
};

ReservationPoller::ReservationPoller(LedgerViewReader read)
    : shared_(std::make_shared<Shared>()), worker_(pool_, [shared = shared_] { shared->serve(); }) {
  shared_->read = std::move(read);
}

bool ReservationPoller::refresh(const Frame& frame, const Clock& clock, Duration moment) {
  if (!shared_->read) return false;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->frame = std::make_shared<const Frame>(frame);
  }
  worker_.wait(worker_.request(), {clock, clock.steady() + moment});
  const auto ledger_view = latest();
  return !ledger_view->reservations.empty() || !ledger_view->queue.empty();
}

std::shared_ptr<const LedgerView> ReservationPoller::latest() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->ledger_view;
}

}  // namespace gpuvane
