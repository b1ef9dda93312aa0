#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/error.h"
#include "engine/threads/condition.h"
#include "engine/threads/thread_pool.h"

namespace gpuvane {

// The least time for which the workers of a pool share one thread, before those still waiting get one each.
inline constexpr Duration kShortestSharing = 1ms;

// Runs one function that may never return, such as a driver call, off the caller's thread and never twice at once. A
// run that hangs is abandoned rather than waited for, so the function must own everything that it touches.
//
// A run that throws std::bad_alloc is repeated until there is memory, and looks like a hang meanwhile. Any other
// exception ends the run, and result() reports it.
class Worker {
 public:
  // Requests are numbered from 1.
  using RequestNumber = std::uint64_t;

  // Whether a run is a DriverCall. One that takes no lock but malloc's and its own need not hold up a fork or an exit.
  enum class Forks { wait, go_ahead };

  // The pool must outlive the worker.
  Worker(ThreadPool& pool, std::function<void()> work, Forks forks = Forks::wait);

  // Asks for one more run. All the requests that are made during a run are served by the next one.
  RequestNumber request();

  // Returns whether a run that began after the request has ended, well or not. If that takes longer than `sharing`,
  // each of the pool's tasks that is still waiting gets a thread of its own.
  bool wait(RequestNumber request, const Deadline& deadline, Duration sharing = kShortestSharing);

  // An error if the latest run to end threw an exception or could not get a thread.
  Result<> result() const;

 private:
  struct Shared;

  ThreadPool& pool_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuvane
