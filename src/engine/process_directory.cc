#include "engine/process_directory.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

namespace gpuvane {
namespace {

// An identity is read again from time to time, because processes exec and rename themselves. They mostly do so when
// young, so the period doubles each time that nothing has changed. An entry that has been in no frame for twice
// kRefreshPeriod is dropped.
constexpr Duration kRefreshPeriod = 5s;
constexpr Duration kLongestRefreshPeriod = 40s;

}  // namespace

// Shared with the worker's thread, which may outlive the directory.
class ProcessDirectory::State {
 public:
  struct Needs {
    bool lookup = false;   // some pid was queued for the worker
    bool waiting = false;  // some pid is new, so the frame should wait for the lookup
  };

  State(const std::string& root, std::optional<CommandTree> tree, const Clock& clock)
      : identifier_(root, tree), clock_(clock) {}

  Needs fill(Frame& frame) {
    const SteadyTime now = clock_.steady();
    const std::lock_guard lock(mutex_);
    Needs needs;
    for (DeviceSample& gpu : frame.gpus) {
      for (Process& process : gpu.processes) {
        auto [entry, is_new] = entries_.try_emplace(process.pid);
        if (entry->second.identity) process.identity = entry->second.identity;  // else the driver's name for it stays
        needs.waiting |= is_new;
        if (!entry->second.schedule_lookup(now)) continue;
        queue_.push_back(process.pid);
        needs.lookup = true;
      }
    }
    if (needs.lookup) {
      std::erase_if(entries_, [&](const auto& entry) { return now > entry.second.asked_at + 2 * kRefreshPeriod; });
    }
    // If the worker is stuck, the queue must not grow for ever.
    if (queue_.size() > kMaxProcesses) queue_.resize(kMaxProcesses);
    return needs;
  }

  // Runs on the worker's thread.
  void serve() {
    std::unique_lock lock(mutex_);
    for (const int pid : std::exchange(queue_, {})) {
      lock.unlock();
      auto identity = identifier_.identify(pid);
      lock.lock();
      // The driver lists a process for a moment after it has exited: keep what we knew.
      const auto entry = entries_.find(pid);
      if (entry == entries_.end() || !identity || (entry->second.identity && identity->command.empty())) continue;
      if (!entry->second.identity || *entry->second.identity != *identity) {
        entry->second.identity = std::make_shared<const ProcessIdentity>(std::move(*identity));
        entry->second.period = kRefreshPeriod;
      }
    }
  }

 private:
  struct Entry {
    // Returns whether it is time to read the identity again, and if so schedules the read after that. A pid that has
    // been absent is read at once, because it may now belong to another process.
    bool schedule_lookup(SteadyTime now) {
      const bool was_absent = now - std::exchange(asked_at, now) > kRefreshPeriod;
      if (!was_absent && now < refreshed_at + period) return false;
      period = was_absent || !identity ? kRefreshPeriod : std::min(2 * period, kLongestRefreshPeriod);
      refreshed_at = now;
      return true;
    }

    std::shared_ptr<const ProcessIdentity> identity;
    SteadyTime asked_at;
    SteadyTime refreshed_at;
    Duration period{};
  };

  ProcessIdentifier identifier_;  // only the worker's thread uses it
  const Clock& clock_;

  std::mutex mutex_;
  std::unordered_map<int, Entry> entries_;
  std::vector<int> queue_;
};

ProcessDirectory::ProcessDirectory(const std::string& root, std::optional<CommandTree> tree, ThreadPool& pool,
                                   const Clock& clock)
    : state_(std::make_shared<State>(root, tree, clock)), worker_(pool, [state = state_] { state->serve(); }) {}

void ProcessDirectory::identify(Frame& frame, const Deadline& deadline) {
  const State::Needs needs = state_->fill(frame);
  if (!needs.lookup) return;
  const Worker::RequestNumber request = worker_.request();
  if (!needs.waiting) return;
  worker_.wait(request, deadline);
  if (state_->fill(frame).lookup) worker_.request();
}

}  // namespace gpuvane
