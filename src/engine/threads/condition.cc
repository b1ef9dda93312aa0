#include "engine/threads/condition.h"

#include "base/system.h"

namespace gpuvane {

Condition::Condition() { init_steady_condition(changed_); }

Condition::~Condition() { pthread_cond_destroy(&changed_); }

void Condition::wait(std::unique_lock<std::mutex>& held, const std::function<bool()>& ready) {
  while (!ready()) pthread_cond_wait(&changed_, held.mutex()->native_handle());
}

bool Condition::wait(const Deadline& deadline, const std::function<bool()>& ready) {
  const std::stop_callback wake(deadline.stop, [this] {
    const auto held = lock();
    notify_all();
  });
  const auto held = lock();
  while (!ready()) {
    const Duration left = deadline.time - deadline.clock.steady();
    if (left <= 0s || deadline.stop.stop_requested()) return false;
    wait_on_steady_condition(changed_, *mutex_.native_handle(), left);
  }
  return true;
}

}  // namespace gpuvane
