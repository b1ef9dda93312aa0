#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "bindings.h"

namespace gpuvane::python {

// A call that may block, running on a thread of its own. Python waits by reading fileno(), and so frees the GIL and
// obeys Ctrl-C as for any file. An abandoned task finishes alone, so its work must own all that it touches, and no
// Python object.
class Task {
 public:
  // Passes a message to Python, which logs it.
  using Tell = std::function<void(const std::string& message)>;

  // What to do if no thread or descriptor is left for the task.
  enum class IfNoThread {
    raise,
    run_here,  // with the GIL held: for short work whose failure would otherwise end the user's program
  };

  // `work` returns a Result of something that can be converted to a Python object.
  template <std::invocable<const std::stop_token&> Work>
  explicit Task(Work work, IfNoThread fallback = IfNoThread::raise)
      : Task([work = std::move(work)](const std::stop_token& stop, const Tell& /*tell*/) { return work(stop); },
             fallback) {}

  // For work that has messages, such as what it is waiting for.
  template <std::invocable<const std::stop_token&, const Tell&> Work>
  explicit Task(Work work, IfNoThread fallback = IfNoThread::raise) {
    start(
        [work = std::move(work)](const std::stop_token& stop, const Tell& tell) -> Delivery {
          const auto result = std::make_shared<decltype(work(stop, tell))>(work(stop, tell));
          return [result] { return nb::cast(or_raise(std::move(*result))); };
        },
        fallback);
  }

  // Becomes readable when there is a message or the task is done.
  int fileno() const;
  bool is_done() const;
  std::vector<std::string> take_messages() const;

  // Asks the work to stop, and drops its result, now or when it comes. A traceback can keep a task alive for a long
  // time, and must not keep a reservation or a watch alive with it.
  void cancel() const;

  // Call once, when the task is done. Raises the error of work that failed or threw.
  nb::object result() const;

 private:
  using Delivery = std::function<nb::object()>;  // runs with the GIL
  using Body = std::function<Delivery(const std::stop_token&, const Tell&)>;
  struct Shared;

  void start(Body body, IfNoThread fallback);

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuvane::python
