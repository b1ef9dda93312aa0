#pragma once

#include <pthread.h>

#include <functional>
#include <mutex>
#include <stop_token>

#include "base/time.h"

namespace gpuvane {

// When to give up waiting: at a time, or as soon as a stop is requested.
struct Deadline {
  const Clock& clock;
  SteadyTime time;
  std::stop_token stop;
};

// A mutex and a condition variable that times out by the steady clock. When built for glibc 2.17,
// std::condition_variable uses the wall clock, so setting the date back an hour would stop sampling for an hour.
class Condition {
 public:
  Condition();
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition();

  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  void notify_one() { pthread_cond_signal(&changed_); }
  void notify_all() { pthread_cond_broadcast(&changed_); }

  void wait(std::unique_lock<std::mutex>& held, const std::function<bool()>& ready);

  // Takes the lock itself. Returns false if the deadline came before `ready` was true.
  bool wait(const Deadline& deadline, const std::function<bool()>& ready);

 private:
  std::mutex mutex_;
  pthread_cond_t changed_{};
};

}  // namespace gpuvane
