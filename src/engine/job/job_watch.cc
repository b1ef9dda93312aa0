#include "engine/job/job_watch.h"

#include <algorithm>

namespace gpuvane {
namespace {

// The kernel counts CPU time in steps of up to 10 ms, so reading more often would tell little.
constexpr Duration kShortestJobPeriod = 90ms;
constexpr Duration kShortestJobWait = 20ms;
constexpr Duration kLongestJobWait = 500ms;

// Utilization trails the truth by up to a second. Stacks are therefore read for a good while after it was low, so that
// they cover the whole of each cycle of work and waiting.
constexpr Duration kStacksAfterWaiting = 10s;
constexpr double kLeastPercentWhenFed = 80;

// These are laxer than the rules for `hung`, so that there are stacks whenever those are met.
constexpr double kMostMemoryBusyWhenStuck = 3;
constexpr double kMostPowerShareWhenStuck = 0.6;

}  // namespace

void JobWatch::add_job(Frame& frame, const std::stop_token& stop) {
  const Clock& clock = system_clock();
  const SteadyTime now = clock.steady();
  if (now >= next_read_) {
    next_read_ = now + kShortestJobPeriod;
    std::vector<int> gpu_pids;
    for (const DeviceSample& gpu : frame.gpus) {
      for (const Process& process : gpu.processes) {
        if (is_of_command(process.identity)) gpu_pids.push_back(process.pid);
      }
      if (may_hold_job(gpu) && is_waiting_or_stuck(gpu)) stacks_until_ = now + kStacksAfterWaiting;
    }
    const Deadline deadline{clock, now + std::clamp(period_ / 2, kShortestJobWait, kLongestJobWait), stop};
    latest_ = reader_.read({std::move(gpu_pids), now < stacks_until_, deadline});
    for (const DeviceSample& gpu : frame.gpus) note_memory_without_job(gpu);
  }
  frame.job = latest_;
}

void JobWatch::note_memory_without_job(const DeviceSample& gpu) {
  const auto used_mib = gpu.metrics.number(Field::memory_used_mib);
  if (!used_mib || !latest_) return;
  double& without_job_mib = without_job_mib_[gpu.index()];
  without_job_mib = latest_->processes.empty() ? *used_mib : std::min(without_job_mib, *used_mib);
}

// In a container the driver's pids name nobody. The analysis then takes memory that was not there before the job for
// the job's, so there must be stacks whenever it does.
bool JobWatch::may_hold_job(const DeviceSample& gpu) const {
  if (std::ranges::any_of(gpu.processes, is_of_command, &Process::identity)) return true;
  const bool has_unknown_process =
      !gpu.has_whole_list() || gpu.processes.empty() ||
      std::ranges::any_of(gpu.processes, [](const Process& process) { return process.identity == nullptr; });
  const auto before = without_job_mib_.find(gpu.index());
  const double least_mib = before == without_job_mib_.end()
                               ? kLeastUnlistedMib
                               : std::min(before->second + kEmptyCardMib, kLeastUnlistedMib);
  return has_unknown_process && gpu.metrics.number(Field::memory_used_mib) >= least_mib;
}

bool JobWatch::is_waiting_or_stuck(const DeviceSample& gpu) {
  const auto power_w = gpu.metrics.number(Field::power_w);
  double& highest_w = highest_power_w_[gpu.index()];
  highest_w = std::max(highest_w, power_w.value_or(0));
  const auto percent = gpu.metrics.number(Field::utilization_percent);
  if (!percent) return false;
  if (*percent < kLeastPercentWhenFed) return true;
  const auto memory_busy = gpu.metrics.number(Field::memory_busy_percent);
  return memory_busy ? *memory_busy <= kMostMemoryBusyWhenStuck
                     : power_w && *power_w <= kMostPowerShareWhenStuck * highest_w;
}

}  // namespace gpuvane
