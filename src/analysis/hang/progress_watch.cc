#include "analysis/hang/progress_watch.h"

#include <algorithm>
#include <functional>
#include <string>

namespace gpuvane {
namespace {

// Shares of one core. Threads that poll stay well below the first, and the second allows for a crowded machine.
constexpr double kLeastCpuShare = 0.1;
constexpr double kLeastDemandShare = 0.6;

// Helpers such as experiment trackers read /proc and write logs all the time, so more is asked of them.
constexpr double kLeastRankIoMibPerS = 0.01;
constexpr double kLeastHelperIoMibPerS = 1;

// A loop that polls has few lines. A process that has had more stacks than this is doing something.
constexpr std::size_t kMostStacksWhenStuck = 32;

std::size_t hash_of(const Stack& stack) {
  std::size_t hash = 0;
  for (const StackFrame& frame : stack) hash = 31 * (31 * hash + std::hash<std::string>()(frame.file)) + frame.line;
  return hash;
}

bool does_the_work(const JobProcess& process) {
  return process.role == ProcessRole::rank || process.role == ProcessRole::loader_worker;
}

bool has_made_effort(const JobProcess& process, const Effort& effort, double seconds, bool is_spinning) {
  const double least_io = does_the_work(process) ? kLeastRankIoMibPerS : kLeastHelperIoMibPerS;
  if (effort.io_mib >= least_io * seconds) return true;
  return !is_spinning && (effort.cpu_s >= kLeastCpuShare * seconds || effort.demand_s() >= kLeastDemandShare * seconds);
}

}  // namespace

bool ProgressWatch::add(Duration now, Duration window, const JobSample& job, std::span<const int> spinning_pids) {
  const bool is_window_over = window_start_ && now - *window_start_ >= window;
  bool has_progressed = false;
  for (const JobProcess& process : job.processes) {
    const bool has_moved = has_reached_new_line(process) || process.activity == Activity::disk;
    has_progressed |= has_moved && (does_the_work(process) || process.activity == Activity::disk);
    if (!is_window_over) continue;
    const bool is_spinning = std::ranges::find(spinning_pids, process.pid) != spinning_pids.end();
    has_progressed |=
        has_made_effort(process, efforts_.effort_of(process), to_seconds(now - *window_start_), is_spinning);
  }
  if (is_window_over || !window_start_) {
    window_start_ = now;
    efforts_.restart(job);
    std::erase_if(places_, [&](const auto& entry) { return find_process(job, entry.first) == nullptr; });
  }
  return has_progressed;
}

const Stack* ProgressWatch::stack_of(int pid) const {
  const auto entry = places_.find(pid);
  return entry == places_.end() ? nullptr : entry->second.latest.get();
}

bool ProgressWatch::has_reached_new_line(const JobProcess& process) {
  if (!process.stack) return false;
  Places& places = places_[process.pid];
  if (places.latest == process.stack) return false;
  places.latest = process.stack;
  const std::size_t hash = hash_of(*process.stack);
  if (places.seen.contains(hash)) return false;
  if (places.seen.size() == kMostStacksWhenStuck) places.seen.erase(places.seen.begin());
  places.seen.insert(hash);
  return places.seen.size() > 1;
}

}  // namespace gpuvane
