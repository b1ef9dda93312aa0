#include "launch/sweep/progress.h"

#include <algorithm>
#include <utility>

namespace gpuvane {

SweepProgress ProgressEstimator::estimate(const SweepState& state, std::span<const JobNumber> running, bool will_finish,
                                          WallTime now) {
  SweepProgress progress{
      .total = state.size(),
      .done = state.count(JobState::done),
      .failed = state.count(JobState::failed) - state.awaiting_retry() + state.count(JobState::cancelled),
      .running = running.size()};
  // Between one job's end and the next one's start, one job fewer is running. So the previous count is used if it was
  // higher.
  const std::size_t width = std::max({running.size(), std::exchange(last_width_, running.size()), std::size_t{1}});
  const auto mean = state.mean_run_time();
  if (!mean || !will_finish) return progress;
  Duration work = *mean * static_cast<long>(state.count(JobState::pending) + state.awaiting_retry());
  Duration longest = std::min(work, *mean);
  for (const JobNumber number : running) {
    const SweepJob& job = state.job(number);
    if (job.state != JobState::running) continue;
    const Duration left = std::clamp<Duration>(*mean - (now - job.start->time), 0s, *mean);
    work += left;
    longest = std::max(longest, left);
  }
  progress.time_left = std::max(work / static_cast<long>(width), longest);
  return progress;
}

}  // namespace gpuvane
