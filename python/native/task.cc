#include "task.h"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <new>
#include <thread>

#include "base/file.h"
#include "base/thread.h"

namespace gpuvane::python {
namespace {

// Blocks signals while a thread is started. A thread inherits the mask and passes it on to those that it starts, so
// none of ours takes a signal that is meant for the program.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

struct Task::Shared {
  explicit Shared(Body work) : body(std::move(work)) {}

  // The body is destroyed before Python hears of the end, so that what it owned is released by then.
  void run() {
    Delivery result;
    try {
      result = body(stop.get_token(), [&](const std::string& message) { tell(message); });
    } catch (const std::bad_alloc&) {
      result = []() -> nb::object { throw std::bad_alloc(); };  // Python expects a MemoryError, not a gpuvane.Error
    }
    body = nullptr;
    finish(std::move(result));
  }

  void fail(const Error& error) {
    body = nullptr;
    // If even the message cannot be copied, Python must still be woken.
    std::ignore = catch_exceptions([&] { failure_to_run = error; });
    finish(nullptr);
  }

  void tell(const std::string& text) {
    const std::lock_guard lock(mutex);
    messages.push_back(text);
    eventfd_write(wake_up.get(), 1);
  }

  void finish(Delivery result) {
    const std::lock_guard lock(mutex);
    if (!stop.stop_requested()) delivery = std::move(result);
    is_done = true;
    eventfd_write(wake_up.get(), 1);
  }

  Delivery take_delivery() {
    const std::lock_guard lock(mutex);
    return std::exchange(delivery, nullptr);
  }

  Body body;
  std::stop_source stop;
  std::atomic<bool> is_done = false;
  std::mutex mutex;
  std::vector<std::string> messages;
  Delivery delivery;
  std::optional<Error> failure_to_run;  // set before `is_done`
  Fd wake_up{eventfd(0, EFD_CLOEXEC)};  // last, so that errno still says why if it cannot be opened
};

void Task::start(Body body, IfNoThread fallback) {
  shared_ = std::make_shared<Shared>(std::move(body));
  const auto start_own_thread = [&]() -> Result<std::thread> {
    if (!shared_->wake_up) return failure("cannot open a file descriptor: {}", errno_text(errno));
    const SignalsBlocked blocked;
    return start_thread([shared = shared_] { shared->run(); },
                        [shared = shared_](const Error& error) { shared->fail(error); });
  };
  if (auto thread = start_own_thread()) {
    thread->detach();
  } else if (fallback == IfNoThread::run_here) {
    shared_->run();
  } else {
    raise(thread.error());
  }
}

int Task::fileno() const { return shared_->wake_up.get(); }

bool Task::is_done() const { return shared_->is_done; }

std::vector<std::string> Task::take_messages() const {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->messages, {});
}

void Task::cancel() const {
  shared_->stop.request_stop();
  shared_->take_delivery();
}

nb::object Task::result() const {
  const Delivery delivery = shared_->take_delivery();
  if (!delivery) raise(shared_->failure_to_run.value_or(failure("the task has no result").value()));
  return delivery();
}

void bind_task(nb::module_& module) {
  nb::class_<Task>(module, "Task")
      .def("fileno", &Task::fileno)
      .def("is_done", &Task::is_done)
      .def("take_messages", &Task::take_messages)
      .def("cancel", &Task::cancel)
      .def("result", &Task::result);
}

}  // namespace gpuvane::python
