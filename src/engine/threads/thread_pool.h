#pragma once

#include <functional>
#include <memory>

#include "base/error.h"

namespace gpuvane {

// Threads for tasks that are usually quick, but may be slow or never return. Waking a thread costs more than a quick
// task, so one thread runs them one after another, until a caller that has waited too long calls spread().
//
// Threads are abandoned, never joined, so a task must own everything that it touches.
class ThreadPool {
 public:
  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Fails, and drops the task, if the pool has no thread and cannot start one. A task must catch its own exceptions.
  Result<> submit(std::function<void()> task);

  // Gives each task that has not begun a thread of its own, as far as threads can be started.
  void spread();

  // Tells the idle threads to end, but keeps at least one thread. They end a moment after this returns.
  void release_idle_threads();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuvane
