#pragma once

#include <functional>
#include <memory>

#include "engine/threads/worker.h"
#include "model/frame.h"
#include "model/reservation.h"

namespace gpuvane {

using LedgerViewReader = std::function<LedgerView(const Frame&)>;

// Keeps a copy of the reservations and the queue up to date. Reading the command line of a job whose GPU hangs can
// hang too, so the reading is done on another thread, for which callers wait only briefly. Thread-safe.
class ReservationPoller {
 public:
  explicit ReservationPoller(LedgerViewReader read);

  // Starts a new read, and waits up to `moment` for it. Returns whether there are any reservations or queue entries.
  bool refresh(const Frame& frame, const Clock& clock, Duration moment = 10ms);

  // The view from the last read that succeeded. Never null.
  std::shared_ptr<const LedgerView> latest() const;

  // An error if the last read threw an exception or got no thread, so that latest() is out of date.
  Result<> result() const { return worker_.result(); }

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  ThreadPool pool_;
  Worker worker_;
};

}  // namespace gpuvane
