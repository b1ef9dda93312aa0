#include "engine/threads/worker.h"

#include <algorithm>
#include <new>
#include <thread>

#include "engine/threads/fork_guard.h"

namespace gpuvane {

struct Worker::Shared {
  void serve() {
    for (bool more = true; more;) {
      auto held = condition.lock();
      const Ticket serving = requested;
      held.unlock();
      run_job();
      held.lock();
      finished = serving;
      more = requested > finished;
      held.unlock();
      condition.notify_all();
    }
  }

  // An exception that left this thread would end the process, which may be the user's job. Whoever waits for a job
  // that lacks memory sees it hang instead.
  void run_job() const {
    for (;; std::this_thread::sleep_for(100ms)) {
      try {
        const DriverCall call;
        return job();
      } catch (const std::bad_alloc&) {
        continue;
      }
    }
  }

  std::function<void()> job;
  Condition condition;
  Ticket requested = 0;
  Ticket finished = 0;
};

Worker::Worker(ThreadPool& pool, std::function<void()> job) : pool_(pool), shared_(std::make_shared<Shared>()) {
  shared_->job = std::move(job);
}

Worker::Ticket Worker::request() {
  auto held = shared_->condition.lock();
  const bool was_idle = shared_->requested == shared_->finished;
  const Ticket ticket = ++shared_->requested;
  held.unlock();
  if (was_idle) pool_.submit([shared = shared_] { shared->serve(); });
  return ticket;
}

bool Worker::wait(Ticket ticket, const Deadline& deadline, Duration turn) {
  const auto is_done = [&] { return shared_->finished >= ticket; };
  turn = std::min(turn, deadline.time - deadline.clock.steady());
  if (shared_->condition.wait({system_clock(), system_clock().steady() + turn, deadline.stop}, is_done)) return true;
  pool_.spread();
  return shared_->condition.wait(deadline, is_done);
}

}  // namespace gpuvane
