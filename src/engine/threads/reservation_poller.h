#pragma once

#include <functional>
#include <memory>

#include "engine/threads/worker.h"
#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

using LedgerViewReader = std::function<LedgerView(const Frame&)>;

// Keeps the reservations up to date. Reading a holder's command line can hang as its GPU does, so that is done on a
// thread that nobody waits long for. Thread-safe.
class ReservationPoller {
 public:
  explicit ReservationPoller(LedgerViewReader read);

  // Has them read again, and gives that a moment. Whether there are any.
  bool refresh(const Frame& frame, const Clock& clock, Duration moment = 10ms);

  // Never null.
  std::shared_ptr<const LedgerView> latest() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  ThreadPool pool_;
  Worker worker_;
};

}  // namespace gpuvane
