#include "launch/sweep/control/control.h"

#include <csignal>
#include <string>

#include "launch/slurm/tracker.h"

namespace gpuvane {

Result<std::size_t> cancel_jobs(JobSelection& selection) {
  SweepFolder& folder = selection.folder;
  auto jobs = selection.jobs_where([](JobState state) { return is_unfinished(state) || state == JobState::failed; });
  std::erase_if(jobs, [&](JobNumber job) {
    return folder.state_of(job) == JobState::failed && !folder.state().will_be_retried(folder.state().job(job));
  });
  std::string records;
  for (const JobNumber job : jobs) records += cancel_record(job);
  if (const auto written = folder.record(records); !written) return propagate(written);
  for (const JobNumber job : jobs) {
    if (folder.state_of(job) != JobState::running) continue;
    folder.interrupt(job);
    if (!folder.liveness().has_launcher) folder.signal_orphan(job, SIGTERM);
  }
  return slurm::withdraw(folder, jobs, /*only_queued=*/false).map([&] { return jobs.size(); });
}

Result<RetryOutcome> retry_jobs(JobSelection& selection) {
  SweepFolder& folder = selection.folder;
  const auto jobs = selection.jobs_where(
      [&](JobState state) { return !is_unfinished(state) && (state != JobState::done || !selection.jobs.empty()); });
  std::string records;
  for (const JobNumber job : jobs) records += retry_record(job);
  const std::size_t pending = folder.state().count(JobState::pending);
  if (const auto written = folder.record(records); !written) return propagate(written);
  return RetryOutcome{
      .retried = jobs.size(),
      .already_pending = pending,
      .needs_launcher = !folder.liveness().has_launcher && !selection.jobs_where(is_unfinished).empty()};
}

Result<WaitOutcome> wait_for_jobs(JobSelection& selection, std::optional<Duration> timeout) {
  const LaunchContext& context = selection.folder.context();
  const SteadyTime began = context.steady();
  while (selection.is_under_way()) {
    if (timeout && context.steady() - began >= *timeout) return WaitOutcome::timed_out;
    if (const auto read = selection.advance(); !read) return propagate(read);
  }
  if (!selection.jobs_where(is_unfinished).empty()) return WaitOutcome::no_launcher;
  const auto is_not_done = [](JobState state) { return state != JobState::done; };
  return selection.jobs_where(is_not_done).empty() ? WaitOutcome::all_done : WaitOutcome::some_failed;
}

}  // namespace gpuvane
