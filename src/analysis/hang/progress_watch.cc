#include "analysis/hang/progress_watch.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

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

bool has_moved_data(const JobProcess& process, const Effort& effort, double seconds, bool is_spinning) {
  if (!does_the_work(process.role)) return effort.written_mib + effort.disk_read_mib >= kLeastHelperIoMibPerS * seconds;
  // Traffic on sockets is not counted, so a line of output may be the only sign of an upload.
  if (!is_spinning && effort.written_mib > 0) return true;
  return effort.read_mib + effort.written_mib >= kLeastRankIoMibPerS * seconds;
}

}  // namespace

Progress ProgressWatch::add(Duration now, Duration window, const JobSample& job, std::span<const int> spinning_pids) {
  const bool is_window_over = window_start_ && now - *window_start_ >= window;
  Progress progress = Progress::none;
  for (const JobProcess& process : job.processes) {
    if ((has_reached_new_line(process) && does_the_work(process.role)) || process.activity == Activity::disk)
      progress = Progress::some;
    if (!is_window_over) continue;
    const bool is_spinning = std::ranges::find(spinning_pids, process.pid) != spinning_pids.end();
    progress = std::max(progress, judge_window(process, to_seconds(now - *window_start_), is_spinning));
  }
  if (is_window_over || !window_start_) {
    window_start_ = now;
    efforts_.restart(job);
    std::erase_if(places_, [&](const auto& entry) { return find_process(job, entry.first) == nullptr; });
  }
  return progress;
}

Progress ProgressWatch::judge_window(const JobProcess& process, double seconds, bool is_spinning) {
  const Effort effort = efforts_.effort_of(process);
  if (has_moved_data(process, effort, seconds, is_spinning)) return Progress::some;
  const bool computes = effort.cpu_s >= kLeastCpuShare * seconds || effort.demand_s() >= kLeastDemandShare * seconds;
  if (is_spinning || !computes) return Progress::none;

  const auto places = places_.find(process.pid);
  if (process.role != ProcessRole::rank || process.activity != Activity::running || places == places_.end())
    return Progress::some;
  const std::optional<double> resident_mib = process.metrics.number(Field::resident_mib);
  return std::exchange(places->second.resident_mib, resident_mib) == resident_mib ? Progress::in_place : Progress::some;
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
