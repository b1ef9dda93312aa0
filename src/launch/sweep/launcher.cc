#include "launch/sweep/launcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/units.h"
#include "launch/interrupts.h"
#include "launch/sweep/backlog.h"
#include "launch/sweep/bad_cards.h"
#include "launch/sweep/keeper/keeper_stand_in.h"
#include "launch/sweep/keeper/keeper_starter.h"
#include "launch/sweep/keeper/outcome.h"
#include "launch/sweep/measuring/job_recorder.h"
#include "launch/sweep/measuring/sweep_meter.h"
#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Reading the locks of all jobs costs the square of their number, and is needed only to notice one that was lost.
constexpr Duration kLockPeriodPerSquaredJob = 20us;
constexpr Duration kLongestLockPeriod = 5s;

constexpr Duration kDiskCheckPeriod = 2s;

// A false start is a keeper that ends without recording its job's start. This many in a row end the launcher.
constexpr int kMostFalseStarts = 3;

struct ActiveJob {
  SteadyTime since;
  KeeperStandIn stand_in;
  int attempts_before = 0;
  bool is_adopted = false;
  bool is_told_to_end = false;
  std::optional<EntryId> reservation;  // if we made it
};

AttemptResult result_of(const SweepJob& job, bool runs_again) {
  if (job.state == JobState::done) return AttemptResult::succeeded;
  if (job.state != JobState::failed || job.end->ending == Ending::lost || job.outgrew_its_reservation())
    return AttemptResult::no_evidence;
  return runs_again ? AttemptResult::failed : AttemptResult::failed_for_good;
}

class SweepLauncher {
 public:
  SweepLauncher(SweepFolder& folder, Admission& admission, const SweepOptions& options, SweepObserver& observer,
                Interrupts interrupts)
      : folder_(folder),
        state_(folder.state()),
        admission_(admission),
        options_(options),
        observer_(observer),
        interrupts_(std::move(interrupts)),
        backlog_(folder, [this](JobNumber job) { return active_.contains(job); }),
        bad_cards_(admission.candidate_keys(), options.need.count),
        meter_(folder, admission.occupancy(), options.learns_memory,
               [this](const std::string& text) { observer_.on_warning(text); }),
        recorder_(folder, admission.occupancy().engine(),
                  [this](const std::string& text) { observer_.on_warning(text); }) {}

  Result<SweepResult> run() {
    // If a keeper is killed, its command becomes our child, and we get its exit status.
    adopt_orphans();
    if (const auto read = folder_.refresh(); !read) return propagate(read);
    adopt();
    for (JobNumber job = 1; options_.learns_memory && job <= state_.size(); ++job) meter_.learn_memory(job);
    while (interrupts_.urgency() < Interrupts::kLeave) {
      if (const auto caught_up = catch_up(); !caught_up) return propagate(caught_up);
      const auto job = next_job();
      if (!job && active_.empty()) {
        if (!has_late_work()) break;
        continue;
      }
      const auto stepped = job ? try_to_start(*job) : watch();
      if (!stepped) return propagate(stepped);
    }
    return SweepResult{end_, interrupts_.last_signal()};
  }

 private:
  // Takes over the jobs that an earlier launcher left running. Those that have died since are taken too, and the next
  // catch_up() records them as lost.
  void adopt() {
    const auto& alive = folder_.liveness().jobs;
    for (JobNumber job = 1; job <= state_.size(); ++job) {
      const SweepJob& known = state_.job(job);
      if (known.state != JobState::running && !alive.contains(job)) continue;
      active_.emplace(job, ActiveJob{now(), KeeperStandIn(folder_, job),
                                     known.attempts - (known.state == JobState::running ? 1 : 0), /*is_adopted=*/true});
      meter_.adopt(job);
      if (options_.records_from_samples && alive.contains(job)) recorder_.adopt(job);
    }
    if (!active_.empty()) admission_.watch_all_cards();
    if (!alive.empty()) observer_.on_message(fmt::format("adopted {}", count_of(alive.size(), "running job")));
  }

  Result<> catch_up() {
    obey_signals();
    if (const auto read = read_folder(); !read) return read;
    reap();

    std::vector<JobNumber> ended;
    for (auto& [job, active] : active_) {
      if (!folder_.liveness().jobs.contains(job)) {
        ended.push_back(job);
        if (active.reservation) admission_.occupancy().forget_own(*active.reservation);
      } else if (state_.job(job).keeper() != 0) {
        end_if_due(job, active);
      }
    }
    if (!ended.empty() && !meter_.is_sample_recent()) {
      if (const auto sampled = meter_.sample(); !sampled) return sampled;
    }
    for (const JobNumber job : ended) {
      if (const auto settled = settle(job); !settled) return settled;
    }
    if (const auto due = recorder_.next_sample(); due && now() >= *due) recorder_.sample();
    if (now() >= next_disk_check_) check_disk();
    return {};
  }

  Result<> read_folder() {
    const auto jobs = std::ssize(active_);
    if (now() - locks_read_ < std::min(jobs * jobs * kLockPeriodPerSquaredJob, kLongestLockPeriod))
      return folder_.refresh_ends();
    locks_read_ = now();
    return folder_.refresh();
  }

  Result<> record(std::string_view records) {
    return records.empty() ? Result<>() : folder_.append(records).and_then([&] { return folder_.refresh_ends(); });
  }

  void check_disk() {
    next_disk_check_ = now() + kDiskCheckPeriod;
    const auto checked = folder_.check_ends_can_be_written();
    if (!std::exchange(is_disk_full_, !checked) && !checked)
      observer_.on_warning(checked.error().message + "; jobs that have ended wait for room to say so");
  }

  // Collects the exit statuses of commands whose keepers were killed. Call it after refreshing the folder, so that
  // every command which the refresh found dead has its status collected.
  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      for (auto& [job, active] : active_) active.stand_in.note_exit(pid, exit_status_of(status), now() - active.since);
    }
  }

  // A keeper ends its job when it is asked to, and watches the job's deadline itself. The stand-in does both for a job
  // whose keeper was killed.
  void end_if_due(JobNumber job, ActiveJob& active) {
    const bool is_unwanted = interrupts_.urgency() >= Interrupts::kEndJobs || state_.job(job).is_cancelled;
    if (is_unwanted && !std::exchange(active.is_told_to_end, true)) folder_.interrupt(job);
    const bool is_late = options_.job_timeout && now() - active.since >= *options_.job_timeout;
    if (is_unwanted || is_late || active.stand_in.is_ending_command())
      active.stand_in.end_command(is_late ? Ending::timed_out : Ending::interrupted);
  }

  void obey_signals() {
    if (!interrupts_.receive()) return;
    end_ = SweepEnd::interrupted;
    if (const auto message = interrupts_.describe(active_.size())) observer_.on_message(*message);
  }

  // Records what is still missing about a job that is no longer alive, and reports its end.
  Result<> settle(JobNumber number) {
    const ActiveJob active = active_.extract(number).mapped();
    const JobUsage usage = meter_.finish(number);
    const SweepJob& job = state_.job(number);
    if (job.attempts == active.attempts_before) {
      recorder_.finish(number, std::nullopt);
      bad_cards_.note_end(number, AttemptResult::no_evidence, now());
      backlog_.reconsider(number);
      if (active.is_adopted || ++false_starts_ < kMostFalseStarts) return {};
      return failure("job {} could not be started; the sweep can be resumed", number);
    }
    false_starts_ = 0;
    std::string records = job.state == JobState::running ? end_record(number, active.stand_in.end()) : "";
    if (usage.peak_mib || usage.utilization_percent || usage.energy_j) records += usage_record(number, usage);
    if (const auto written = record(records); !written) return written;
    recorder_.finish(number, job.end);
    if (const auto written = add_recorded_cause(number); !written) return written;
    if (usage.peak_mib) can_reuse_sample_ = false;
    meter_.learn_memory(number);
    const CardVerdict verdict = bad_cards_.note_end(number, result_of(job, state_.should_run(job)), now());
    std::string excuses;
    for (const JobNumber excused : verdict.excused) excuses += excuse_record(excused);
    const bool goes_on = end_ != SweepEnd::failed_fast;
    if (const auto written = goes_on ? record(excuses) : Result<>(); !written) return written;

    backlog_.reconsider(number);
    const bool runs_again = state_.should_run(job);
    observer_.on_job_end(number, job, runs_again, progress());
    if (goes_on) announce(verdict);
    if (options_.fails_fast) stop_if_failed(job);
    return {};
  }

  // The keeper has judged a failure by the log alone.
  Result<> add_recorded_cause(JobNumber number) {
    const std::optional<JobEnd>& end = state_.job(number).end;
    const auto summary = end && lacks_cause(*end) ? summarize_job(folder_.directory(), number) : std::nullopt;
    const std::string cause = summary ? recorded_cause(*summary) : "";
    return cause.empty() || cause == end->cause ? Result<>() : record(cause_record(number, cause));
  }

  void announce(const CardVerdict& verdict) {
    if (!verdict.to_check.empty()) observer_.on_message(verdict.describe_checks());
    if (verdict.bad.empty()) return;
    std::vector<std::string> names;
    for (const GpuSlot& slot : admission_.decision().slots) {
      if (std::ranges::count(verdict.bad, slot.key) > 0) names.push_back(slot.name());
    }
    observer_.on_warning(verdict.describe_bad(names));
  }

  void stop_if_failed(const SweepJob& job) {
    if (job.state != JobState::failed || state_.should_run(job) || end_ != SweepEnd::finished) return;
    end_ = SweepEnd::failed_fast;
    observer_.on_message("starting no more jobs (--fail-fast)");
  }

  std::optional<JobNumber> next_job() {
    if (end_ != SweepEnd::finished || std::ssize(active_) >= options_.max_parallel.value_or(kMaxJobs))
      return std::nullopt;
    return backlog_.next();
  }

  // `gpuvane jobs retry` starts no launcher if it finds our lock. So we read the journal once more after giving the
  // lock up, in case a job was retried at the last moment.
  bool has_late_work() {
    admission_.withdraw();
    folder_.give_up();
    if (!folder_.refresh() || !next_job() || !folder_.take_again() || !folder_.refresh()) return false;
    adopt();
    return true;
  }

  std::optional<double> usual_reservation_mib(JobNumber job) const {
    if (!options_.learns_memory) return options_.need.mib;
    const auto peak = meter_.expected_peak_mib(job);
    if (!peak) return std::nullopt;
    const double mib = reservation_for_peak(*peak);
    return mib <= admission_.largest_reservation_mib(options_.need.count) ? std::optional(mib) : std::nullopt;
  }

  Result<> try_to_start(JobNumber job) {
    admission_.leave_out(bad_cards_.left_out(job, now()));
    Need need = options_.need;
    need.mib =
        reservation_for(state_.job(job), usual_reservation_mib(job), admission_.largest_reservation_mib(need.count));
    auto handle = open_ledger_handle();
    if (!handle) return propagate(handle);
    handle->prefer_id(admission_.occupancy().next_own_id());
    const bool is_late = options_.timeout && waiting_since_ && now() - *waiting_since_ >= *options_.timeout;
    // Running jobs are measured from the same readings.
    CardReading reading = is_late || !active_.empty() ? CardReading::always : CardReading::when_due;
    if (can_reuse_sample_ && meter_.is_sample_recent()) reading = CardReading::just_done;
    const auto placement = admission_.try_to_reserve(need, *handle, reading);
    if (!placement) return propagate(placement);
    can_reuse_sample_ = placement->has_value();
    if (!*placement && (reading == CardReading::just_done || bad_cards_.give_way(now()))) return {};
    if (reading != CardReading::just_done && (active_.empty() ? placement->has_value() : !meter_.is_sample_recent()))
      meter_.take_readings();
    // The card may be that of a job which is just ending, and whose peak is about to show what the next one needs.
    if (*placement && options_.learns_memory && !need.mib && has_ending_job()) {
      handle->release();
      return watch();
    }
    if (*placement) return start(job, need, **placement, *handle);

    // Waiting for our own jobs to end is normal: it is not reported, and does not count towards --timeout.
    const bool is_kept_out = active_.empty() && !admission_.is_undecided();
    if (!active_.empty() || !waiting_since_) waiting_since_ = now();
    if (is_kept_out && is_late) {
      end_ = SweepEnd::timed_out;
      return {};
    }
    if (const auto message = is_kept_out ? admission_.new_reason_to_wait() : std::nullopt)
      observer_.on_message("waiting for " + *message);
    observer_.on_progress(progress());
    admission_.pause(active_.empty() ? std::nullopt : std::optional(next_wake()), std::array{interrupts_.descriptor()});
    return {};
  }

  // Whether one of our jobs has given up its reservation, but has not been settled yet.
  bool has_ending_job() {
    const auto& reservations = admission_.occupancy().entries().reservations;
    return std::ranges::any_of(active_, [&](const auto& entry) {
      const int keeper = state_.job(entry.first).keeper();
      return !entry.second.is_adopted && keeper != 0 &&
             std::ranges::count(reservations, keeper, &ReservationEntry::keeper) == 0;
    });
  }

  bool jobs_have_monitors() const { return options_.records || state_.last_launch().diagnosis.needs_monitor(); }

  JobOrder order_for(JobNumber job, const Need& need, const Assignment& assignment) const {
    JobOrder order{.directory = folder_.directory(),
                   .job = job,
                   .gpus = assignment.gpus,
                   .reserved_mib = need.mib,
                   .timeout = options_.job_timeout,
                   .records = options_.records || (jobs_have_monitors() && options_.records_from_samples),
                   .diagnosis = state_.last_launch().diagnosis,
                   .command = state_.plan().command_of(job, assignment.placeholders()),
                   .metrics = state_.last_launch().metrics};
    order.command.environment.insert(assignment.environment.begin(), assignment.environment.end());
    return order;
  }

  Result<> start(JobNumber job, const Need& need, const Placement& placement, const LedgerHandle& handle) {
    // The room may be that of a job which has failed since we last read the journal.
    if (options_.fails_fast) {
      if (const auto read = read_folder(); !read) return read;
      for (const auto& [number, active] : active_) stop_if_failed(state_.job(number));
      if (end_ != SweepEnd::finished) return {};
    }
    const Assignment& assignment = placement.assignment;
    const JobOrder order = order_for(job, need, assignment);
    const std::vector<std::string> shown = state_.plan().shown_arguments_of(job, assignment.placeholders());
    const int attempts = state_.job(job).attempts;
    unlink(job_file_path(folder_.directory(), job, "gpv").c_str());  // that of an earlier attempt
    if (options_.records_from_samples && !jobs_have_monitors())
      recorder_.begin(job, shown, assignment.gpus, admission_.occupancy().frame());
    auto started = folder_.lock_job(job).and_then(
        [&](const RangeLocks& lock) { return starter_.start(order, shown, handle, lock); });
    if (!started) return started;

    active_.emplace(job, ActiveJob{.since = now(),
                                   .stand_in = KeeperStandIn(folder_, job),
                                   .attempts_before = attempts,
                                   .reservation = handle.id()});
    meter_.begin(job, placement.slots);
    admission_.occupancy().remember_own(handle.id());
    std::vector<SlotKey> keys;
    keys.reserve(placement.slots.size());
    for (const GpuSlot& slot : placement.slots) keys.push_back(slot.key);
    bad_cards_.note_start(job, keys, now());
    admission_.watch_all_cards();  // a job may use a card that it was not given
    waiting_since_.reset();
    return {};
  }

  // Samples the running jobs and sleeps. This is the step for when no job is to be started.
  Result<> watch() {
    admission_.withdraw();
    if (!backlog_.next()) starter_.dismiss();
    if (now() >= meter_.next_sample()) {
      if (const auto sampled = meter_.sample(); !sampled) return sampled;
    }
    observer_.on_progress(progress());
    // An adopted keeper is not our child, and sends no SIGCHLD.
    std::vector<int> keepers;
    for (const auto& [job, active] : active_) {
      if (active.is_adopted) keepers.push_back(state_.job(job).keeper());
    }
    exits_.watch(keepers);
    exits_.wait(next_wake() - now(), std::array{interrupts_.descriptor()});
    return {};
  }

  SteadyTime next_wake() const {
    return std::min(meter_.next_sample(), recorder_.next_sample().value_or(SteadyTime::max()));
  }

  SweepProgress progress() {
    std::vector<JobNumber> running;
    running.reserve(active_.size());
    for (const auto& [job, active] : active_) running.push_back(job);
    return estimator_.estimate(state_, running, end_ == SweepEnd::finished, folder_.context().wall());
  }

  SteadyTime now() const { return folder_.context().steady(); }

  SweepFolder& folder_;
  const SweepState& state_;
  Admission& admission_;
  const SweepOptions& options_;
  SweepObserver& observer_;
  Interrupts interrupts_;
  Backlog backlog_;
  BadCardWatch bad_cards_;
  SweepMeter meter_;
  JobRecorder recorder_;
  KeeperStarter starter_;
  ExitWatch exits_;
  ProgressEstimator estimator_;

  std::map<JobNumber, ActiveJob> active_;
  SweepEnd end_ = SweepEnd::finished;  // anything else stops the launching
  int false_starts_ = 0;
  bool is_disk_full_ = false;
  // False after a try that found no room, or the end of a job that held memory. The next try then reads the cards.
  bool can_reuse_sample_ = false;
  SteadyTime locks_read_;
  SteadyTime next_disk_check_ = now() + kDiskCheckPeriod;
  std::optional<SteadyTime> waiting_since_;
};

}  // namespace

Result<SweepResult> run_sweep(SweepFolder& folder, Admission& admission, const SweepOptions& options,
                              SweepObserver& observer) {
  if (!folder.state().submissions().empty())
    return bad_input("jobs of this sweep are with Slurm; add --slurm, or cancel them");
  return Interrupts::catch_signals().and_then([&](Interrupts interrupts) {
    return SweepLauncher(folder, admission, options, observer, std::move(interrupts)).run();
  });
}

}  // namespace gpuvane
