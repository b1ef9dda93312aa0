#include "launch/slurm/launcher.h"

#include <algorithm>

#include "base/text.h"
#include "launch/exit_watch.h"
#include "launch/interrupts.h"
#include "launch/slurm/tracker.h"
#include "launch/sweep/backlog.h"

namespace gpuvane::slurm {
namespace {

// Each poll loads a controller that the whole cluster shares. So the pause between polls is a twentieth of the time
// that the sweep has run, within these bounds.
constexpr Duration kShortestPoll = 5s;
constexpr Duration kLongestPoll = 15s;

class ArrayLauncher {
 public:
  ArrayLauncher(SweepFolder& folder, const ArrayRequest& pattern, std::size_t largest_array, bool fails_fast,
                SweepObserver& observer, Interrupts interrupts)
      : folder_(folder),
        state_(folder.state()),
        pattern_(pattern),
        largest_array_(largest_array),
        fails_fast_(fails_fast),
        observer_(observer),
        interrupts_(std::move(interrupts)),
        backlog_(folder, [this](JobNumber job) { return state_.submissions().contains(job); }) {}

  Result<SweepResult> run() {
    follow_submitted();
    if (!followed_.empty())
      observer_.on_message(fmt::format("adopted {}", count_of(followed_.size(), "submitted job")));
    for (obey_signals(); interrupts_.urgency() < Interrupts::kLeave; obey_signals()) {
      const auto stepped = catch_up(folder_).and_then([&] { return step(); });
      const bool awaits_room = full_at_ && end_ == SweepEnd::finished;
      if (state_.submissions().empty() && !awaits_room) {
        if (!stepped) return propagate(stepped);
        if (!has_late_work()) break;
        continue;
      }
      // An error is not final while tasks are submitted, because the controller may only be restarting.
      const std::string trouble = stepped ? "" : stepped.error().message;
      if (std::exchange(trouble_, trouble) != trouble && !stepped) observer_.on_warning(trouble + "; will try again");
      observer_.on_progress(progress());
      pause();
    }
    return SweepResult{end_, interrupts_.last_signal()};
  }

 private:
  Result<> step() {
    report_ends();
    if (end_ == SweepEnd::finished) return submit_due();
    const bool only_queued = interrupts_.urgency() < Interrupts::kEndJobs;
    if (withdrawn_only_queued_ == only_queued) return {};
    const std::vector<JobNumber> jobs(followed_.begin(), followed_.end());
    return withdraw(folder_, jobs, only_queued).map([&] { withdrawn_only_queued_ = only_queued; });
  }

  void report_ends() {
    for (const JobNumber number : std::exchange(followed_, {})) {
      const SweepJob& job = state_.job(number);
      if (state_.submissions().contains(number) || (job.state == JobState::pending && !job.end)) continue;
      const bool runs_again = state_.should_run(job);
      observer_.on_job_end(number, job, runs_again, progress());
      if (fails_fast_ && job.state == JobState::failed && !runs_again && end_ == SweepEnd::finished) {
        end_ = SweepEnd::failed_fast;
        observer_.on_message("starting no more jobs (--fail-fast)");
      }
    }
    follow_submitted();
  }

  void follow_submitted() {
    for (const auto& [job, submission] : state_.submissions()) followed_.insert(job);
    has_had_room_ |= !followed_.empty();
  }

  // Slurm does not say how many more jobs it would take, so a refused array is halved until even a single job is
  // refused. Each refusal adds records to the journal, so the next try then waits until a quarter of the tasks have
  // ended.
  Result<> submit_due() {
    const std::size_t submitted = state_.submissions().size();
    if (full_at_ && submitted > *full_at_ * 3 / 4) return {};
    std::size_t size = full_at_ ? std::clamp<std::size_t>(*full_at_ - submitted, 1, largest_array_) : largest_array_;
    full_at_.reset();
    const std::vector<JobNumber> due = backlog_.all();
    bool was_refused = false;
    for (std::span rest(due); !rest.empty() && end_ == SweepEnd::finished; obey_signals()) {
      const auto jobs = rest.first(std::min(rest.size(), size));
      const auto outcome = submit_as_array(jobs);
      if (outcome) {
        rest = rest.subspan(jobs.size());
        if (!was_refused) size = std::min(2 * size, largest_array_);
        continue;
      }
      if (!says_queue_is_full(outcome.error())) return outcome;
      was_refused = true;
      size = jobs.size() / 2;
      if (size > 0) continue;
      // If Slurm has never taken a job, the limit is probably 0, which is how accounts are closed. Waiting would not
      // help.
      if (!has_had_room_) return outcome;
      full_at_ = state_.submissions().size();
      if (!std::exchange(has_said_full_, true))
        observer_.on_message("Slurm takes no more jobs for now; the rest are submitted as room comes");
      break;
    }
    return {};
  }

  Result<> submit_as_array(std::span<const JobNumber> jobs) {
    ArrayRequest request = pattern_;
    // Slurm applies --max-parallel to each array separately, so each array waits for the one before it.
    if (request.max_parallel) request.after = newest_array_id();
    return submit(folder_, jobs, request).map([&] {
      follow_submitted();
      observer_.on_message(fmt::format("submitted {} as Slurm job {}", count_of(jobs.size(), "job"),
                                       state_.submissions().at(jobs.front()).array_id));
    });
  }

  // The newest array that still has tasks, whichever launcher submitted it. Slurm's ids rise, except when they wrap.
  std::string newest_array_id() const {
    std::string_view newest;
    for (const auto& [job, submission] : state_.submissions()) {
      const std::string_view id = submission.array_id;
      if (std::pair(id.size(), id) > std::pair(newest.size(), newest)) newest = id;
    }
    return std::string(newest);
  }

  bool has_late_work() {
    folder_.give_up();
    return end_ == SweepEnd::finished && folder_.refresh() && backlog_.next() && folder_.take_again();
  }

  void obey_signals() {
    if (!interrupts_.receive()) return;
    end_ = SweepEnd::interrupted;
    busy_since_ = now();
    if (const auto message = interrupts_.describe(state_.count(JobState::running))) observer_.on_message(*message);
  }

  void pause() {
    const SteadyTime began = now();
    const SteadyTime end = began + std::clamp((began - busy_since_) / 20, kShortestPoll, kLongestPoll);
    // The SIGCHLD of a Slurm command wakes us too, so this sleeps again until the time is up or a Ctrl-C comes.
    for (const int urgency = interrupts_.urgency(); interrupts_.urgency() == urgency && now() < end; obey_signals()) {
      ExitWatch().wait(end - now(), std::array{interrupts_.descriptor()});
    }
  }

  SweepProgress progress() {
    std::vector<JobNumber> running;
    for (const auto& [job, submission] : state_.submissions()) {
      if (state_.job(job).state == JobState::running) running.push_back(job);
    }
    return estimator_.estimate(state_, running, end_ == SweepEnd::finished, folder_.context().wall());
  }

  SteadyTime now() const { return folder_.context().steady(); }

  SweepFolder& folder_;
  const SweepState& state_;
  const ArrayRequest& pattern_;
  std::size_t largest_array_;
  bool fails_fast_;
  SweepObserver& observer_;
  Interrupts interrupts_;
  Backlog backlog_;
  ProgressEstimator estimator_;

  std::set<JobNumber> followed_;  // the jobs whose end has yet to be reported
  SweepEnd end_ = SweepEnd::finished;
  std::optional<bool> withdrawn_only_queued_;
  std::optional<std::size_t> full_at_;  // how many tasks were with Slurm when it would take no more
  bool has_had_room_ = false;
  bool has_said_full_ = false;
  std::string trouble_;
  SteadyTime busy_since_ = now();
};

}  // namespace

Result<SweepResult> run_sweep(SweepFolder& folder, const ArrayRequest& pattern, bool fails_fast,
                              SweepObserver& observer) {
  if (!folder.liveness().jobs.empty())
    return bad_input("jobs of this sweep are running on this host; wait for them, or cancel them");
  std::string lost;
  for (JobNumber job = 1; job <= folder.state().size(); ++job) {
    if (folder.state().job(job).state == JobState::running && !folder.state().submissions().contains(job))
      lost += end_record(job, {.ending = Ending::lost});
  }
  const auto largest_array = folder.record(lost).and_then(read_largest_array);
  if (!largest_array) return propagate(largest_array);
  return Interrupts::catch_signals().and_then([&](Interrupts interrupts) {
    return ArrayLauncher(folder, pattern, *largest_array, fails_fast, observer, std::move(interrupts)).run();
  });
}

}  // namespace gpuvane::slurm
