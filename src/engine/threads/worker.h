#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/threads/condition.h"
#include "engine/threads/thread_pool.h"

namespace gpuvane {

inline constexpr Duration kShortestTurn = 1ms;

// Runs one job that may never return, such as a driver call, off the caller's thread and never twice at once. A run is
// abandoned rather than waited for, so the job must own everything that it touches.
class Worker {
 public:
  using Ticket = std::uint64_t;

  // The pool must outlive the worker.
  Worker(ThreadPool& pool, std::function<void()> job);

  // Has the job run once more. Requests made while it is running share the next run.
  Ticket request();

  // Whether a run that began after the request has finished. After `turn`, the jobs that are still in line behind
  // others get a thread each.
  bool wait(Ticket ticket, const Deadline& deadline, Duration turn = kShortestTurn);

 private:
  struct Shared;

  ThreadPool& pool_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuvane
