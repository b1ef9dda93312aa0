#include "launch/sweep/launcher.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/units.h"
#include "launch/run/overuse_watcher.h"
#include "launch/sweep/backlog.h"
#include "launch/sweep/interrupts.h"
#include "launch/sweep/job_keeper.h"
#include "launch/sweep/job_meter.h"
#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Looks at the running jobs come a tenth of the youngest's age apart, within these bounds.
constexpr Duration kShortestLookPeriod = 25ms;
constexpr Duration kLongestLookPeriod = 500ms;

constexpr Duration kDiskCheckPeriod = 2s;

constexpr int kMostFalseStarts = 3;

struct ActiveJob {
  JobMeter meter;
  SteadyTime since;
  int attempts_before = 0;
  bool is_adopted = false;
  std::optional<OveruseWatcher> conduct;
  bool is_told_to_end = false;

  // These are for a job whose keeper was killed.
  std::optional<Ending> cut_short_as;
  SteadyTime kill_at;
  std::optional<JobEnd> orphan_end;
};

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
        backlog_(folder, [this](JobNumber job) { return active_.contains(job); }) {}

  Result<SweepResult> run() {
    adopt_orphans();  // a job whose keeper is killed then gives its exit status to us
    if (const auto read = folder_.refresh(); !read) return propagate(read);
    adopt();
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
  // Those that were lost are taken too, and settled at once.
  void adopt() {
    const auto& alive = folder_.liveness().jobs;
    for (JobNumber job = 1; job <= state_.size(); ++job) {
      const Job& known = state_.job(job);
      if (known.state != JobState::running && !alive.contains(job)) continue;
      active_.emplace(job, ActiveJob{JobMeter(now()), now(),
                                     known.attempts - (known.state == JobState::running ? 1 : 0), /*is_adopted=*/true});
    }
    if (!alive.empty()) observer_.on_news(fmt::format("adopted {}", count_of(alive.size(), "running job")));
  }

  Result<> catch_up() {
    obey_signals();
    if (const auto read = folder_.refresh(); !read) return read;
    reap();

    std::vector<JobNumber> ended;
    for (auto& [job, active] : active_) {
      if (!folder_.liveness().jobs.contains(job)) {
        ended.push_back(job);
      } else if (keeper_of(job) != 0) {
        end_if_due(job, active);
      }
    }
    if (!ended.empty() && now() - last_look_ >= kShortestLookPeriod) {
      if (const auto looked = look(); !looked) return looked;
    }
    for (const JobNumber job : ended) {
      if (const auto settled = settle(job); !settled) return settled;
    }
    if (now() >= next_disk_check_) check_disk();
    return {};
  }

  void check_disk() {
    next_disk_check_ = now() + kDiskCheckPeriod;
    const auto checked = folder_.check_ends_can_be_written();
    if (!std::exchange(is_disk_full_, !checked) && !checked)
      observer_.on_warning(checked.error().message + "; jobs that have ended wait for room to say so");
  }

  // After the refresh, so that a command which that found dead has given its status.
  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      for (auto& [job, active] : active_) {
        const auto command = state_.commands().find(job);
        if (command == state_.commands().end() || command->second.pid != pid) continue;
        active.orphan_end = {active.cut_short_as.value_or(Ending::exited), exit_status_of(status),
                             now() - active.since};
      }
    }
  }

  // A keeper sees to this itself once it is asked. We stand in for one that was killed.
  void end_if_due(JobNumber job, ActiveJob& active) {
    const bool is_unwanted = interrupts_.urgency() >= Interrupts::kEndJobs || state_.job(job).is_cancelled;
    if (is_unwanted && !std::exchange(active.is_told_to_end, true)) folder_.interrupt(job);
    const bool is_late = options_.job_timeout && now() - active.since >= *options_.job_timeout;
    if (active.cut_short_as) {
      if (now() >= active.kill_at) folder_.signal_orphan(job, SIGKILL);
    } else if ((is_unwanted || is_late) && folder_.signal_orphan(job, SIGTERM)) {
      active.cut_short_as = is_late ? Ending::timed_out : Ending::interrupted;
      active.kill_at = now() + kTimeToEnd;
    }
  }

  void obey_signals() {
    if (!interrupts_.receive()) return;
    end_ = SweepEnd::interrupted;
    if (const auto news = interrupts_.describe(active_.size())) observer_.on_news(*news);
  }

  Result<> settle(JobNumber number) {
    const ActiveJob active = std::move(active_.extract(number).mapped());
    const Job& job = state_.job(number);
    if (job.attempts == active.attempts_before) {
      backlog_.reconsider(number);
      if (active.is_adopted || ++false_starts_ < kMostFalseStarts) return {};
      return failure("job {} could not be started; the sweep can be resumed", number);
    }
    false_starts_ = 0;
    const JobEnd unreported = active.orphan_end.value_or(JobEnd{active.cut_short_as.value_or(Ending::lost)});
    std::string records = job.state == JobState::running ? end_record(number, unreported) : "";
    const JobUsage usage = active.meter.usage();
    if (usage.peak_mib || usage.utilization_percent || usage.energy_j) records += usage_record(number, usage);
    if (const auto written = records.empty() ? Result<>() : folder_.record(records); !written) return written;

    backlog_.reconsider(number);
    const bool runs_again = state_.should_run(job);
    observer_.on_job_end(number, job, runs_again, progress());
    if (options_.fails_fast) stop_if_failed(job);
    return {};
  }

  void stop_if_failed(const Job& job) {
    if (job.state != JobState::failed || state_.should_run(job) || end_ != SweepEnd::finished) return;
    end_ = SweepEnd::failed_fast;
    observer_.on_news("starting no more jobs (--fail-fast)");
  }

  std::optional<JobNumber> next_job() {
    if (end_ != SweepEnd::finished || std::ssize(active_) >= options_.max_parallel.value_or(kMaxJobs))
      return std::nullopt;
    return backlog_.next();
  }

  // `gpuvane jobs retry` leaves the work to us if it finds our lock, so we look once more after giving that up.
  bool has_late_work() {
    admission_.withdraw();
    folder_.give_up();
    if (!folder_.refresh() || !next_job() || !folder_.take_again() || !folder_.refresh()) return false;
    adopt();
    return true;
  }

  std::optional<double> usual_claim_mib() const {
    if (!options_.learns_memory) return options_.need.mib;
    auto peak = state_.largest_peak_mib();
    if (!peak) return std::nullopt;
    for (const auto& [job, active] : active_) peak = std::max(peak, active.meter.usage().peak_mib);
    const double claim = claim_for_peak(*peak);
    return claim <= admission_.largest_claim_mib(options_.need.count) ? std::optional(claim) : std::nullopt;
  }

  Result<> try_to_start(JobNumber job) {
    Need need = options_.need;
    need.mib = claim_for(state_.job(job), usual_claim_mib(), admission_.largest_claim_mib(need.count));
    auto lease = open_lease();
    if (!lease) return propagate(lease);
    const auto grant = admission_.try_to_claim(need, *lease);
    if (!grant) return propagate(grant);
    if (now() - last_look_ >= kShortestLookPeriod || (*grant && active_.empty())) take_readings();
    if (*grant) return start(job, need, **grant, *lease);

    // That our own jobs are in the way is no news.
    const bool is_kept_out = active_.empty() && !admission_.is_undecided();
    if (!active_.empty() || !waiting_since_) waiting_since_ = now();
    if (is_kept_out && options_.timeout && now() - *waiting_since_ >= *options_.timeout) {
      end_ = SweepEnd::timed_out;
      return {};
    }
    if (const auto news = is_kept_out ? admission_.news() : std::nullopt) observer_.on_news("waiting for " + *news);
    observer_.on_progress(progress());
    admission_.pause(active_.empty() ? std::nullopt : std::optional(next_look()), std::array{interrupts_.descriptor()});
    return {};
  }

  Result<> start(JobNumber job, const Need& need, const Grant& grant, const Lease& lease) {
    // The room may be that of a job which has failed since we last read the journal.
    if (options_.fails_fast) {
      if (const auto read = folder_.refresh(); !read) return read;
      for (const auto& [number, active] : active_) stop_if_failed(state_.job(number));
      if (end_ != SweepEnd::finished) return {};
    }
    const Assignment& assignment = grant.assignment;
    JobOrder order{
        .directory = folder_.directory(),
        .job = job,
        .gpus = assignment.gpus,
        .reserved_mib = need.mib,
        .timeout = options_.job_timeout,
        .records = options_.records,
        .command = {state_.plan().arguments_of(job, {{"gpu", assignment.gpus}, {"device", assignment.devices}}),
                    assignment.environment}};
    order.command.environment["GPUVANE_JOB"] = std::to_string(job);
    const auto keeper =
        folder_.lock_job(job).and_then([&](const RangeLocks& lock) { return spawn_job_keeper(order, lease, lock); });
    if (!keeper) return propagate(keeper);
    active_.emplace(job, ActiveJob{JobMeter(grant.places, now()), now(), state_.job(job).attempts});
    last_start_ = now();
    waiting_since_.reset();
    return {};
  }

  // While no job is to be started.
  Result<> watch() {
    admission_.withdraw();
    if (now() >= next_look()) {
      if (const auto looked = look(); !looked) return looked;
    }
    observer_.on_progress(progress());
    // An adopted keeper is not our child, and sends no SIGCHLD.
    std::vector<int> keepers;
    keepers.reserve(active_.size());
    for (const auto& [job, active] : active_) keepers.push_back(keeper_of(job));
    exits_.watch(keepers);
    exits_.wait(next_look() - now(), std::array{interrupts_.descriptor()});
    return {};
  }

  SteadyTime next_look() const {
    return last_look_ + std::clamp((now() - last_start_) / 10, kShortestLookPeriod, kLongestLookPeriod);
  }

  Result<> look() {
    return admission_.surveyor().glance().map([&] { take_readings(); });
  }

  // From the surveyor's last look.
  void take_readings() {
    last_look_ = now();
    energy_.add(admission_.surveyor().frame(), last_look_);
    const std::vector<GpuSlot> places = admission_.surveyor().places();
    for (auto& [job, active] : active_) {
      const int keeper = keeper_of(job);
      active.meter.observe(keeper, places, energy_, last_look_);
      if (keeper == 0 || !folder_.liveness().jobs.contains(job)) continue;
      if (!active.conduct) active.conduct.emplace(keeper);
      for (const std::string& fault : active.conduct->new_faults(places))
        observer_.on_warning(fmt::format("job {} {}", job, fault));
    }
  }

  // 0 until it has written the job's start.
  int keeper_of(JobNumber number) const {
    const Job& job = state_.job(number);
    return job.state == JobState::running ? job.start->keeper : 0;
  }

  SweepProgress progress() {
    std::vector<JobNumber> running;
    running.reserve(active_.size());
    for (const auto& [job, active] : active_) running.push_back(job);
    return estimator_.estimate(state_, running, end_ == SweepEnd::finished);
  }

  static SteadyTime now() { return system_clock().steady(); }

  SweepFolder& folder_;
  const SweepState& state_;
  Admission& admission_;
  const SweepOptions& options_;
  SweepObserver& observer_;
  Interrupts interrupts_;
  Backlog backlog_;
  ExitWatch exits_;
  CardEnergy energy_;
  ProgressEstimator estimator_;

  std::map<JobNumber, ActiveJob> active_;
  SweepEnd end_ = SweepEnd::finished;  // anything else stops the launching
  int false_starts_ = 0;
  bool is_disk_full_ = false;
  SteadyTime last_look_;
  SteadyTime last_start_;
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
