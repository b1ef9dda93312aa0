#pragma once

#include <functional>
#include <utility>

namespace gpuvane {

// While this lives, `on_return` runs each time a driver call on this thread has returned. One read of a card makes many
// calls, and this is how the engine tells a driver that answers slowly from one that does not answer.
class CallObserver {
 public:
  explicit CallObserver(std::function<void()> on_return)
      : on_return_(std::move(on_return)), outer_(std::exchange(current(), this)) {}
  CallObserver(const CallObserver&) = delete;
  CallObserver& operator=(const CallObserver&) = delete;
  ~CallObserver() { current() = outer_; }

  // The wrappers of vendors' libraries and of the kernel's files call this.
  static void note_return() {
    if (current() != nullptr) current()->on_return_();
  }

 private:
  static CallObserver*& current() {
    thread_local CallObserver* observer = nullptr;
    return observer;
  }

  std::function<void()> on_return_;
  CallObserver* outer_;
};

}  // namespace gpuvane
