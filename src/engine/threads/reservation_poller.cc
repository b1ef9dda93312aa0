#include "engine/threads/reservation_poller.h"

#include <mutex>

namespace gpuvane {

struct BookingDesk::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    const std::shared_ptr<const Frame> asked = frame;
    lock.unlock();
    auto found = std::make_shared<const Bookings>(read(*asked));
    lock.lock();
    bookings = std::move(found);
  }

  BookingReader read;
  std::mutex mutex;
  std::shared_ptr<const Frame> frame;
  std::shared_ptr<const Bookings> bookings = std::make_shared<const Bookings>();
};

BookingDesk::BookingDesk(BookingReader read)
    : shared_(std::make_shared<Shared>()), worker_(pool_, [shared = shared_] { shared->serve(); }) {
  shared_->read = std::move(read);
}

bool BookingDesk::refresh(const Frame& frame, const Clock& clock, Duration moment) {
  if (!shared_->read) return false;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->frame = std::make_shared<const Frame>(frame);
  }
  worker_.wait(worker_.request(), {clock, clock.steady() + moment});
  const auto bookings = latest();
  return !bookings->reservations.empty() || !bookings->waiters.empty();
}

std::shared_ptr<const Bookings> BookingDesk::latest() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->bookings;
}

}  // namespace gpuvane
