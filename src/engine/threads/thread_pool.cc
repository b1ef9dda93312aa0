#include "engine/threads/thread_pool.h"

#include <algorithm>
#include <deque>

#include "base/thread.h"
#include "engine/threads/condition.h"

namespace gpuvane {

struct ThreadPool::Shared : std::enable_shared_from_this<Shared> {
  // Makes sure that `count` threads are on their way to the queue, and releases the lock. Under a limit on threads it
  // calls as many as it can.
  void call_threads(std::size_t count, std::unique_lock<std::mutex> held) {
    std::size_t to_wake = 0;
    for (; called < count; ++called) {
      if (idle > called) {
        ++to_wake;
      } else if (!add_thread()) {
        break;
      }
    }
    held.unlock();
    for (; to_wake > 0; --to_wake) condition.notify_one();
  }

  // The caller holds the lock.
  Result<> add_thread() {
    const auto self = shared_from_this();
    const auto forget_thread = [self](const Error& /*error*/) {
      const auto held = self->condition.lock();
      --self->threads;
    };
    auto thread = start_thread([self] { self->serve(); }, forget_thread);
    if (!thread) return propagate(thread);
    thread->detach();
    ++threads;
    ++idle;
    return {};
  }

  void serve() {
    auto held = condition.lock();
    for (;;) {
      condition.wait(held, [&] { return closing || called > 0 || released > 0; });
      if (closing) return;
      --idle;
      if (called == 0) {
        --released;
        --threads;
        return;
      }
      --called;
      while (!tasks.empty() && !closing) run_next(held);
      ++idle;
    }
  }

  void run_next(std::unique_lock<std::mutex>& held) {
    std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    held.unlock();
    task();
    task = nullptr;  // destroyed without the lock, because its destructors may call a driver
    held.lock();
  }

  Condition condition;
  std::deque<std::function<void()>> tasks;
  std::size_t threads = 0;
  std::size_t idle = 0;
  std::size_t called = 0;    // the idle threads that have been told to take tasks, and have not yet woken
  std::size_t released = 0;  // how many idle threads should end
  bool closing = false;
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
  const auto held = shared_->condition.lock();
  shared_->closing = true;
  shared_->condition.notify_all();
}

Result<> ThreadPool::submit(std::function<void()> task) {
  auto held = shared_->condition.lock();
  if (shared_->threads == 0) {
    if (auto added = shared_->add_thread(); !added) return added;
  }
  shared_->tasks.push_back(std::move(task));
  // No thread is started while one is busy, since it is most often just finishing. If it is stuck, spread() starts one.
  if (shared_->tasks.size() == 1 && shared_->idle > 0) shared_->call_threads(1, std::move(held));
  return {};
}

void ThreadPool::spread() {
  auto held = shared_->condition.lock();
  const std::size_t waiting = shared_->tasks.size();
  shared_->call_threads(waiting, std::move(held));
}

void ThreadPool::release_idle_threads() {
  const auto held = shared_->condition.lock();
  if (shared_->threads > 1) shared_->released = std::min(shared_->idle - shared_->called, shared_->threads - 1);
  shared_->condition.notify_all();
}

}  // namespace gpuvane
