#include "engine/threads/worker.h"

#include <algorithm>
#include <new>
#include <optional>
#include <thread>

#include "base/thread.h"
#include "engine/threads/fork_guard.h"

namespace gpuvane {

struct Worker::Shared {
  void serve() {
    for (bool more = true; more;) {
      auto held = condition.lock();
      const RequestNumber serving = requested;
      held.unlock();
      Result<> outcome = catch_exceptions([&] { run_when_memory_allows(); });
      held.lock();
      result = std::move(outcome);
      finished = serving;
      more = requested > finished;
      held.unlock();
      condition.notify_all();
    }
  }

  // The process may be the user's job, which can free memory at any moment.
  void run_when_memory_allows() const {
    for (;; std::this_thread::sleep_for(100ms)) {
      try {
        std::optional<DriverCall> call;
        if (forks == Forks::wait) call.emplace();
        return work();
      } catch (const std::bad_alloc&) {
        continue;
      }
    }
  }

  std::function<void()> work;
  Forks forks = Forks::wait;
  Condition condition;
  RequestNumber requested = 0;
  RequestNumber finished = 0;
  Result<> result;
};

Worker::Worker(ThreadPool& pool, std::function<void()> work, Forks forks)
    : pool_(pool), shared_(std::make_shared<Shared>()) {
  shared_->work = std::move(work);
  shared_->forks = forks;
}

Worker::RequestNumber Worker::request() {
  auto held = shared_->condition.lock();
  const bool was_idle = shared_->requested == shared_->finished;
  const RequestNumber number = ++shared_->requested;
  held.unlock();
  if (!was_idle) return number;

  auto submitted = catch_exceptions([&] { return pool_.submit([shared = shared_] { shared->serve(); }); });
  if (!submitted) {
    // Nothing will serve the open requests, so they fail now. The next request tries again.
    held.lock();
    shared_->result = std::move(submitted);
    shared_->finished = shared_->requested;
    shared_->condition.notify_all();
  }
  return number;
}

bool Worker::wait(RequestNumber request, const Deadline& deadline, Duration sharing) {
  const auto is_done = [&] { return shared_->finished >= request; };
  sharing = std::min(sharing, deadline.time - deadline.clock.steady());
  if (shared_->condition.wait({system_clock(), system_clock().steady() + sharing, deadline.stop}, is_done)) return true;
  pool_.spread();
  return shared_->condition.wait(deadline, is_done);
}

Result<> Worker::result() const {
  const auto held = shared_->condition.lock();
  return shared_->result;
}

}  // namespace gpuvane
