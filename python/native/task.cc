#include "task.h"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "base/file.h"

namespace gpuvane::python {
namespace {

// Threads inherit the mask, so that none of the engine's takes a signal that is meant for the program.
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
  void tell(const std::string& text) {
    const std::lock_guard lock(mutex);
    news.push_back(text);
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

  Fd wake_up{eventfd(0, EFD_CLOEXEC)};
  std::stop_source stop;
  std::atomic<bool> is_done = false;
  std::mutex mutex;
  std::vector<std::string> news;
  Delivery delivery;
};

void Task::start(std::function<Delivery(const std::stop_token&, const Tell&)> work) {
  shared_ = std::make_shared<Shared>();
  if (!shared_->wake_up) raise(failure("cannot open a file descriptor: {}", errno_text(errno)).value());
  const SignalsBlocked blocked;
  std::thread([shared = shared_, work = std::move(work)]() mutable {
    Delivery delivery;
    try {
      delivery = work(shared->stop.get_token(), [&](const std::string& news) { shared->tell(news); });
    } catch (...) {  // out of memory or threads: the caller's problem, not the end of the process
      delivery = [thrown = std::current_exception()]() -> nb::object { std::rethrow_exception(thrown); };
    }
    work = nullptr;
    shared->finish(std::move(delivery));
  }).detach();
}

int Task::fileno() const { return shared_->wake_up.get(); }

bool Task::is_done() const { return shared_->is_done; }

std::vector<std::string> Task::take_news() const {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->news, {});
}

void Task::cancel() const {
  shared_->stop.request_stop();
  shared_->take_delivery();
}

nb::object Task::result() const {
  const Delivery delivery = shared_->take_delivery();
  if (!delivery) raise(failure("the task has no result").value());
  return delivery();
}

void bind_task(nb::module_& module) {
  nb::class_<Task>(module, "Task")
      .def("fileno", &Task::fileno)
      .def("is_done", &Task::is_done)
      .def("take_news", &Task::take_news)
      .def("cancel", &Task::cancel)
      .def("result", &Task::result);
}

}  // namespace gpuvane::python
