#include "engine/job/memory_poller.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <mutex>

namespace gpuvane {
namespace {

// The pause after a read is this many times its cost. It is shorter while that would be over kUsefulMemoryPeriod, as
// for a job that holds hundreds of GiB.
constexpr int kPausePerCost = 1000;
constexpr Duration kUsefulMemoryPeriod = 5min;

// A process cannot map or unmap memory while it is read, so the pause has a floor. That is lower for a quick read.
constexpr int kLeastPausePerCost = 200;
constexpr int kLeastPausePerQuickCost = 60;
constexpr Duration kLongestQuickRead = 20ms;

// A job of few processes is cheap to watch otherwise. It gets the shortest pause until its reads have cost
// kEarlyAllowance, so that a short trial run has enough of them to show a trend.
constexpr std::size_t kFewProcesses = 12;
constexpr Duration kEarlyAllowance = 1s;

// With fewer faults than this, and as little change in resident size, memory cannot have moved by more than a MiB.
constexpr double kFewPageFaults = 256;

Duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::round<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

Duration pause_after_memory_read(Duration cost, bool is_early, Duration shortest) {
  return std::max({shortest, (cost > kLongestQuickRead ? kLeastPausePerCost : kLeastPausePerQuickCost) * cost,
                   is_early ? 0s : std::min(kPausePerCost * cost, kUsefulMemoryPeriod)});
}

struct MemoryPoller::Shared {
  Shared(const std::string& root, Duration shortest) : proc(root), shortest_period(shortest) {}

  void serve() {
    std::unique_lock lock(mutex);
    const std::vector<int> asked = pids;
    lock.unlock();
    const Duration before = thread_cpu_time();
    auto found = std::make_shared<Readings>();
    for (const int pid : asked) (*found)[pid] = proc.proportional_mib(pid);
    const Duration cost = thread_cpu_time() - before;
    lock.lock();
    readings = std::move(found);
    spent += cost;
    const bool is_early = asked.size() <= kFewProcesses && spent < kEarlyAllowance;
    pause = pause_after_memory_read(cost, is_early, shortest_period);
    is_reading = false;
  }

  const ProcFs proc;
  const Duration shortest_period;
  std::mutex mutex;
  std::vector<int> pids;
  bool is_reading = false;
  Duration spent{};
  Duration pause{};
  std::shared_ptr<const Readings> readings = std::make_shared<const Readings>();
};

MemoryPoller::MemoryPoller(const std::string& root, ThreadPool& pool, Duration shortest_period)
    : shared_(std::make_shared<Shared>(root, shortest_period)),
      worker_(pool, [shared = shared_] { shared->serve(); }, Worker::Forks::go_ahead) {}

void MemoryPoller::refresh(const JobTree::Members& members, SteadyTime now) {
  Signs signs;
  for (const auto& [pid, member] : members) {
    signs.pids.push_back(pid);
    signs.page_faults += member.meter.stat().page_faults;
    signs.resident_mib += member.meter.metrics().number(Field::resident_mib).value_or(0);
  }
  if (signs.pids == signs_.pids && signs.page_faults < signs_.page_faults + kFewPageFaults &&
      std::abs(signs.resident_mib - signs_.resident_mib) < 1) {
    return;
  }
  const bool has_failed = !worker_.result();
  {
    const std::lock_guard lock(shared_->mutex);
    if ((shared_->is_reading && !has_failed) || now < read_at_ + shared_->pause) return;
    shared_->is_reading = true;
    shared_->pids = signs.pids;
  }
  signs_ = std::move(signs);
  read_at_ = now;
  worker_.request();
}

std::shared_ptr<const MemoryPoller::Readings> MemoryPoller::latest() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->readings;
}

}  // namespace gpuvane
