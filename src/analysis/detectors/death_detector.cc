#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/death/fault_watch.h"
#include "analysis/death/job_failure.h"
#include "analysis/death/kill_watch.h"
#include "analysis/death/shortage_watch.h"
#include "analysis/findings/detector.h"
#include "analysis/job/job_processes.h"
#include "base/exit_status.h"

namespace gpuvane {
namespace {

bool has_failed(const RunEnd& end) {
  if (end.job.was_ended_as_hung) return false;
  return end.exit ? end.exit->status != 0 : end.job.probe && !end.job.last_error.empty();
}

Duration time_of_failure(const RunEnd& end) {
  if (!end.exit) return end.elapsed.value_or(0s);
  return end.ends_with_command ? end.elapsed.value_or(end.exit->run_time) : end.exit->run_time;
}

// Gives nothing for a command that succeeded, or that was told to stop.
std::optional<JobFailure> read_failure(const Summary& summary, ProbeEvidence& probe) {
  const RunEnd& end = summary.end;
  if (!has_failed(end)) return std::nullopt;
  const auto status = end.exit ? std::optional(end.exit->status) : std::nullopt;
  const int own_signal = signal_of_status(status.value_or(0)).value_or(0);
  const Duration time = time_of_failure(end);
  if (end.job.probe) probe.add(time, *end.job.probe);
  const std::string_view printed = end.job.last_error;
  const auto* const raised = probe.find_error(time, printed, find_fatal_signal(own_signal) != nullptr);
  const std::string_view error =
      raised == nullptr || is_same_error(printed, raised->error.text) ? printed : std::string_view(raised->error.text);
  if (is_request_to_stop(own_signal) || reports_interruption(error)) return std::nullopt;

  JobFailure failure{.summary = summary,
                     .status = status,
                     .time = time,
                     .error = error,
                     .raised = raised,
                     .signal = find_reported_signal(error)};
  if (find_fatal_signal(own_signal) != nullptr && (!failure.signal || failure.signal->number != own_signal)) {
    failure.signal = ReportedSignal{own_signal, std::nullopt};
  } else {
    failure.is_signal_from_error = failure.signal.has_value();
  }
  return failure;
}

Finding unexplained_death(const JobFailure& failure) {
  const std::string_view error = failure.error;
  const std::string ending =
      failure.status ? fmt::format("The command exited with status {}", *failure.status) : "An exception ended the run";
  Finding finding = death_by(DeathCause::unknown, fmt::format("{}{}{}", ending, error.empty() ? "" : ": ", error));
  finding.severity = Severity::info;
  finding.evidence = "Nothing that was measured explains it.";
  finding.advice = error.empty() ? "Read what it printed last. If stderr goes to a file, gpuvane reads that too."
                                 : "Read its output around that line.";
  if (failure.raised != nullptr) {
    finding.evidence = fmt::format("Nothing {}caught that exception in {}.", failure.status ? "" : "within the run ",
                                   describe_process(failure.raised->process));
    finding.advice = "Read the traceback in its output.";
  }
  return finding;
}

// Says why a monitored command failed, as far as the evidence goes.
class DeathDetector final : public JobDetectorBase<DeathDetector> {
 public:
  void add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) override;
  void finish(const Summary& summary, std::vector<Finding>& complete) override;

 private:
  std::optional<Finding> find_cause(const JobFailure& failure) const;
  std::optional<Finding> blame_oom_killer(const JobFailure& failure) const;
  std::optional<Finding> blame_signal(const JobFailure& failure) const;

  ShortageWatch shortages_;
  FaultWatch faults_;
  KillWatch kills_;
  ProbeEvidence probe_;
  SamplePosition latest_;
};

void DeathDetector::add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& /*complete*/) {
  latest_ = now;
  const Duration time = now.nominal_elapsed();
  for (const DeviceSample& sample : frame.gpus) {
    shortages_.add(time, sample);
    faults_.add(now, sample);
  }
  if (frame.job) kills_.add(time, frame.job);
  probe_.add(time, frame);
}

void DeathDetector::finish(const Summary& summary, std::vector<Finding>& complete) {
  const std::optional<JobFailure> failure = read_failure(summary, probe_);
  if (!failure) return;
  std::optional<Finding> found = find_cause(*failure);
  const std::string_view error = failure->error;
  if (!found) {
    found = unexplained_death(*failure);
  } else {
    if (!found->evidence.empty()) found->evidence += ' ';
    found->evidence += failure->status ? fmt::format("The command ended with status {}.", *failure->status)
                                       : "An exception ended the run.";
    if (!error.empty()) found->evidence += fmt::format(" Its last error: {}", error);
  }
  // The line that noticed the loss of another process is not at fault.
  if (failure->raised != nullptr && !failure->has_telling_signal() && !is_relayed_error(error)) {
    if (!found->where) found->where = failure->raised->error.where;
    if (!found->process) blame_process(*failure->raised, *found);
  }
  const FatalSignal* const signal = failure->fatal_signal();
  found->span = {latest_, latest_};
  found->explains_exit = true;
  found->figures.push_back({"exit_status", failure->status});
  found->figures.push_back({"signal", signal != nullptr ? std::optional(signal->number) : std::nullopt});
  found->text_figures.push_back({"signal_name", std::string(signal != nullptr ? signal->name : "")});
  found->text_figures.push_back({"last_error", std::string(error)});
  complete.push_back(std::move(*found));
}

// What the job, the kernel or the driver said comes before what is only inferred. A signal comes last, since the other
// causes often end a job with one.
std::optional<Finding> DeathDetector::find_cause(const JobFailure& failure) const {
  if (auto found = shortages_.blame_failed_allocation(failure, probe_)) return found;
  if (auto found = shortages_.blame_memory_message(failure)) return found;
  if (auto found = blame_oom_killer(failure)) return found;
  if (auto found = faults_.blame_fault(failure)) return found;
  if (auto found = shortages_.blame_caught_allocation(failure, probe_)) return found;
  if (auto found = shortages_.blame_memory_climb(failure)) return found;
  return blame_signal(failure);
}

std::optional<Finding> DeathDetector::blame_oom_killer(const JobFailure& failure) const {
  const RunEnd& end = failure.summary.end;
  const bool had_sigkill = failure.signal && failure.signal->number == SIGKILL;
  if (failure.has_telling_signal() && !had_sigkill) return std::nullopt;
  const auto kill =
      kills_.find_kill({.time = failure.time,
                        .counts = end.ends_with_command ? end.job.metrics : Metrics(),
                        .sigkill = had_sigkill ? failure.signal : std::nullopt,
                        .has_other_error = !failure.error.empty() && !reports_lost_process(failure.error)});
  if (!kill) return std::nullopt;

  const std::string_view doubt = kill->is_certain ? "" : "probably ";
  Finding finding = death_by(DeathCause::host_oom,
                             fmt::format("The job {}ran out of host memory: the kernel killed {}", doubt,
                                         kill->victim ? describe_job_process(*kill->victim) : "one of its processes"));
  finding.cause = kill->limit_mib ? fmt::format(
                                        "The kernel kills the largest process when the machine's memory is used "
                                        "up, or the {} that the job's cgroup allows.",
                                        describe_mib(*kill->limit_mib))
                                  : "The kernel kills the largest process when the machine's memory is used up.";
  finding.advice =
      "Ask for more host memory, or use fewer loader workers, less prefetching or a smaller cache of data.";
  finding.evidence = fmt::format("The count of OOM kills {} rose {}.",
                                 kill->is_in_cgroup ? "in the job's cgroup" : "on the whole machine",
                                 had_sigkill    ? "when a process of the job got SIGKILL"
                                 : kill->victim ? "when that process vanished"
                                                : "in the moment in which the job failed");
  if (kill->used_mib) finding.evidence += fmt::format(" The job last held {}.", describe_mib(*kill->used_mib));
  if (kill->victim) finding.process = refer_to(*kill->victim);
  return finding;
}

std::optional<Finding> DeathDetector::blame_signal(const JobFailure& failure) const {
  const FatalSignal* const signal = failure.fatal_signal();
  if (signal == nullptr) return std::nullopt;
  const auto pid = failure.signal->pid;
  const auto process = pid ? kills_.recall(*pid) : std::nullopt;
  const auto rank = failure.is_signal_from_error ? find_marked_rank(failure.error) : std::nullopt;
  std::string who = "The command";
  if (failure.is_signal_from_error && contains_any(failure.error, {"DataLoader worker"})) {
    who = rank ? fmt::format("A loader worker of rank {}", *rank) : "A loader worker";
  } else if (failure.is_signal_from_error) {
    who = rank ? fmt::format("Rank {}", *rank) : "A process of the job";
  }
  Finding finding =
      death_by(DeathCause::signal, fmt::format("{}{} was ended by {} ({})", who,
                                               pid ? fmt::format(" (pid {})", *pid) : "", signal->words, signal->name));
  finding.cause = signal->cause;
  finding.advice = signal->advice;
  if (pid) finding.process = ProcessRef{*pid, process ? process->identity : nullptr};
  if (rank) finding.suspect_ranks = {*rank};
  return finding;
}

}  // namespace

std::unique_ptr<JobDetector> make_death_detector() { return std::make_unique<DeathDetector>(); }

}  // namespace gpuvane
