#include "engine/threads/thread_pool.h"

#include <deque>
#include <system_error>
#include <thread>

#include "engine/threads/condition.h"

namespace gpuvane {

struct ThreadPool::Shared : std::enable_shared_from_this<Shared> {
  // Sees to it that `count` threads are on their way to the queue. Releases the lock.
  void call_threads(std::size_t count, std::unique_lock<std::mutex> held) {
    std::size_t to_wake = 0;
    for (; called < count; ++called) {
      if (idle > called) {
        ++to_wake;
      } else if (!start_thread()) {
        break;
      }
    }
    held.unlock();
    for (; to_wake > 0; --to_wake) condition.notify_one();
  }

  // Under a limit on threads, those that we have must do.
  bool start_thread() {
    try {
      std::thread([self = shared_from_this()] { self->serve(); }).detach();
    } catch (const std::system_error&) {
      if (!has_threads) throw;
      return false;
    }
    ++idle;
    return has_threads = true;
  }

  void serve() {
    auto held = condition.lock();
    for (;;) {
      condition.wait(held, [&] { return closing || called > 0; });
      if (closing) return;
      --called;
      --idle;
      while (!tasks.empty() && !closing) run_next(held);
      ++idle;
    }
  }

  void run_next(std::unique_lock<std::mutex>& held) {
    std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    held.unlock();
    task();
    task = nullptr;  // what it owned may call a driver as it goes
    held.lock();
  }

  Condition condition;
  std::deque<std::function<void()>> tasks;
  std::size_t idle = 0;
  std::size_t called = 0;  // of the idle threads
  bool has_threads = false;
  bool closing = false;
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
  const auto held = shared_->condition.lock();
  shared_->closing = true;
  shared_->condition.notify_all();
}

void ThreadPool::submit(std::function<void()> task) {
  auto held = shared_->condition.lock();
  shared_->tasks.push_back(std::move(task));
  // A busy thread is most often just finishing. If it is stuck, spread() will start another.
  const bool must_call = shared_->idle > 0 || !shared_->has_threads;
  if (shared_->tasks.size() == 1 && must_call) shared_->call_threads(1, std::move(held));
}

void ThreadPool::spread() {
  auto held = shared_->condition.lock();
  const std::size_t waiting = shared_->tasks.size();
  shared_->call_threads(waiting, std::move(held));
}

}  // namespace gpuvane
