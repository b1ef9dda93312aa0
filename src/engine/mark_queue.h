#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// Holds marks until a watch puts them into its next frame. Marks can be added before the watch exists. Thread-safe.
class MarkQueue {
 public:
  void add(std::string name, SteadyTime time) {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() < kMostWaiting) waiting_.emplace_back(std::move(name), time);
    if (on_add_) on_add_();
  }

  // `on_add` is called for each later mark, and must not use the queue. An empty one ends that.
  void listen(std::function<void()> on_add) {
    const std::lock_guard lock(mutex_);
    on_add_ = std::move(on_add);
  }

  // Removes and returns the marks made up to `now`, with times relative to `start`. One made before that gets time 0.
  std::vector<Mark> take(SteadyTime start, SteadyTime now) {
    const std::lock_guard lock(mutex_);
    std::vector<Mark> marks;
    for (; !waiting_.empty() && waiting_.front().second <= now; waiting_.pop_front()) {
      marks.push_back({std::move(waiting_.front().first), std::max(waiting_.front().second, start) - start});
    }
    return marks;
  }

 private:
  static constexpr std::size_t kMostWaiting = 10'000;

  std::mutex mutex_;
  std::function<void()> on_add_;
  std::deque<std::pair<std::string, SteadyTime>> waiting_;
};

}  // namespace gpuvane
