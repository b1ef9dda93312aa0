#pragma once

#include <functional>
#include <memory>

namespace gpuvane {

// Threads for tasks that are usually quick, but may be slow or never return. Waking a thread costs more than a quick
// task, so one thread takes them in turn until somebody who is waiting calls spread().
//
// Threads are abandoned, never joined, so a task must own everything that it touches.
class ThreadPool {
 public:
  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void submit(std::function<void()> task);

  // Gives each task that has not begun a thread of its own.
  void spread();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuvane
