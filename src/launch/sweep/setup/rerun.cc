#include "launch/sweep/setup/rerun.h"

#include "base/file_creation.h"
#include "launch/sweep/keeper/outcome.h"
#include "launch/sweep/plan/widening.h"

namespace gpuvane {
namespace {

// Adds the new jobs, and takes back those that an earlier run left out.
Result<SweepChanges> add_given_jobs(SweepFolder& folder, const PlanAddition& addition, const Plan& given) {
  if (!addition.positions.empty()) {
    if (const auto written = folder.record(addition_record(addition)); !written) return propagate(written);
  }
  SweepChanges changes{.added = addition.positions.size(), .is_given = find_given_jobs(folder.state().plan(), given)};
  std::string records;
  for (JobNumber job = 1; job <= changes.is_given.size(); ++job) {
    if (changes.is_given[job - 1] && folder.state().job(job).is_left_out) records += retry_record(job);
  }
  return records.empty() ? changes : folder.record(records).map([&] { return changes; });
}

Result<> leave_out_other_jobs(SweepFolder& folder, SweepChanges& changes) {
  const SweepState& state = folder.state();
  std::string records;
  for (JobNumber number = 1; number <= changes.is_given.size(); ++number) {
    const SweepJob& job = state.job(number);
    const bool is_under_way = folder.liveness().jobs.contains(number) || state.submissions().contains(number);
    const bool would_start = !job.is_cancelled && (job.state == JobState::running || state.should_run(job));
    if (changes.is_given[number - 1] || is_under_way || !would_start) continue;
    records += left_out_record(number);
    ++changes.left_out;
  }
  return records.empty() ? Result<>() : folder.record(records);
}

}  // namespace

Result<SweepChanges> record_launch(SweepFolder& folder, const SweepSetup& sweep) {
  const SweepState& state = folder.state();
  auto changes = sweep.is_recalled
                     ? SweepChanges{.is_given = std::vector<bool>(state.size(), true)}
                     : find_addition(state.plan(), sweep.plan).and_then([&](const PlanAddition& addition) {
                         return add_given_jobs(folder, addition, sweep.plan);
                       });
  if (!changes) return changes;
  const Launch& launch = sweep.settings.record;
  auto written =
      folder.record(records_of_new_metrics(folder.directory(), state, launch.metrics) + launch_record(launch));
  // This comes after the launch, whose --retries decide which jobs have yet to run.
  if (written) written = leave_out_other_jobs(folder, *changes);
  return written ? changes : propagate(written);
}

std::optional<SweepFolder> open_earlier_run(const SweepSetup& sweep, const LaunchContext& context) {
  auto folder = SweepFolder::open(sweep.directory, Journal::Access::read, context);
  if (!folder || !is_same_sweep(folder->state().plan(), sweep.plan)) return std::nullopt;
  return std::move(*folder);
}

Result<SweepChanges> add_for_launcher(SweepFolder& folder, const SweepSetup& sweep) {
  const auto addition = find_addition(folder.state().plan(), sweep.plan);
  if (!addition) return propagate(addition);
  if (addition->positions.empty()) return SweepChanges();
  const Launch& running = folder.state().last_launch();
  const Launch& ours = sweep.settings.record;
  std::string_view obstacle;
  if (running.options != ours.options) obstacle = "with other options";
  if (running.directory != ours.directory) obstacle = "from another working directory";
  if (running.host != ours.host) obstacle = "on another host";
  if (!running.runs_added_jobs) obstacle = "with an older gpuvane";
  if (!obstacle.empty()) {
    return bad_input(
        "another launcher is already running the sweep in {} {}, so no jobs can be added until it has ended",
        printable(folder.directory()), obstacle);
  }
  return create_file(journal_path(folder.directory()), Privacy::internal)
      .and_then([&](const CreatedFile& journal) { return folder.check_is_ours(journal.fd.get()); })
      .and_then([&] { return add_given_jobs(folder, *addition, sweep.plan); });
}

bool has_work_left(const SweepState& state) {
  return state.count(JobState::pending) + state.count(JobState::running) + state.awaiting_retry() > 0 ||
         !state.submissions().empty();
}

}  // namespace gpuvane
