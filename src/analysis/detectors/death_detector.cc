#include <algorithm>
#include <csignal>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/death/error_line.h"
#include "analysis/death/failed_allocation.h"
#include "analysis/death/kill_watch.h"
#include "analysis/death/memory_climb.h"
#include "analysis/death/probe_evidence.h"
#include "analysis/death/signals.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/xid.h"
#include "analysis/job/job_processes.h"
#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr int kSignalStatusOffset = 128;
constexpr Duration kLongestAfterXid = 1min;

// What is known of a command that failed, or of a run from within that an exception ended.
struct Failure {
  const Summary& summary;
  std::optional<int> status;  // empty for such a run, since its process may go on
  Duration time{};
  std::string_view error;                        // its last, or empty
  const ProbeEvidence::Error* raised = nullptr;  // that error, if a probe saw it
  std::optional<ReportedSignal> signal;          // that ended the command, or else another of its processes
  bool is_signal_from_error = false;

  const FatalSignal* fatal_signal() const { return signal ? find_fatal_signal(signal->number) : nullptr; }

  // A process that aborts does so for a reason of its own, which the rest of the evidence may give.
  bool has_telling_signal() const { return fatal_signal() != nullptr && signal->number != SIGABRT; }

  // An error such as a KeyError outweighs whatever the card did meanwhile.
  bool may_be_of_gpu() const { return error.empty() || concerns_gpu(error) || find_reported_signal(error); }
};

bool has_failed(const RunEnd& end) {
  if (end.job.was_ended_as_hung) return false;
  return end.exit ? end.exit->status != 0 : end.job.probe && !end.job.last_error.empty();
}

Duration time_of_failure(const RunEnd& end) {
  if (!end.exit) return end.elapsed.value_or(0s);
  return end.ends_with_command ? end.elapsed.value_or(end.exit->run_time) : end.exit->run_time;
}

// Gives nothing for a command that succeeded, or that was told to stop.
std::optional<Failure> read_failure(const Summary& summary, ProbeEvidence& probe) {
  const RunEnd& end = summary.end;
  if (!has_failed(end)) return std::nullopt;
  const auto status = end.exit ? std::optional(end.exit->status) : std::nullopt;
  const int own_signal = status.value_or(0) - kSignalStatusOffset;
  const Duration time = time_of_failure(end);
  if (end.job.probe) probe.add(time, *end.job.probe);
  const std::string_view printed = end.job.last_error;
  const auto* const raised = probe.find_error(time, printed, find_fatal_signal(own_signal) != nullptr);
  const std::string_view error =
      raised == nullptr || is_same_error(printed, raised->error.text) ? printed : std::string_view(raised->error.text);
  if (is_request_to_stop(own_signal) || reports_interruption(error)) return std::nullopt;

  Failure failure{.summary = summary,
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

Finding death_by(std::string_view cause, std::string message) {
  return {.kind = FindingKind::died,
          .severity = Severity::critical,
          .message = std::move(message),
          .text_figures = {{"cause", std::string(cause)}}};
}

void blame_process(const ProbeEvidence::Origin& origin, Finding& finding) {
  finding.process = origin.process;
  if (origin.rank) finding.suspect_ranks = {*origin.rank};
}

std::string advice_for_gpu_oom(const Summary& summary, std::span<const GpuSummary* const> gpus) {
  const auto was_the_jobs_alone = [](const GpuSummary* gpu) {
    return gpu->command_use == CommandUse::used &&
           gpu->by_others.memory_mib.peak().value_or(kEmptyCardMib) < kEmptyCardMib;
  };
  std::string advice = "Use a smaller batch, activation checkpointing or lower precision.";
  if (!std::ranges::all_of(gpus, was_the_jobs_alone))
    advice += " If other processes hold memory on the card, `gpuvane run --mem` waits for one that has room.";
  if (!summary.probe) advice += " For PyTorch, `gpuvane monitor --probe` names the lines that hold the memory.";
  return advice;
}

const Finding* find_leak_on(const Scope& scope, const Summary& summary) {
  const auto leak = std::ranges::find_if(summary.findings, [&](const Finding& each) {
    return each.kind == FindingKind::memory_leak && each.gpu == scope.gpu;
  });
  return leak != summary.findings.end() ? &*leak : nullptr;
}

// An allocator gives its cache back before it fails, and a request far beyond what has leaked would have failed anyway.
const Finding* find_leak_behind(const FailedAllocation& failure, const Scope& scope, const Summary& summary) {
  constexpr double kLeakedPerGrowth = 2;  // the growth that was judged may leave out how the leak began
  const AllocatorReading& allocator = failure.allocator;
  const double unused_mib = std::max(allocator.reserved_mib.value_or(0) - allocator.allocated_mib, 0.0);
  const auto found = std::ranges::find_if(summary.findings, [&](const Finding& leak) {
    if (leak.kind != FindingKind::memory_leak || leak.gpu != scope.gpu) return false;
    const auto is_cache = [](const TextFigure& figure) { return figure.key == "layer" && figure.text == "cache"; };
    const double leaked_mib = kLeakedPerGrowth * leak.weight;
    return std::ranges::none_of(leak.text_figures, is_cache) &&
           (!failure.free_mib || leaked_mib + unused_mib + *failure.free_mib >= failure.requested_mib);
  });
  return found != summary.findings.end() ? &*found : nullptr;
}

Finding unexplained_death(const Failure& failure) {
  const std::string_view error = failure.error;
  const std::string ending =
      failure.status ? fmt::format("The command exited with status {}", *failure.status) : "An exception ended the run";
  Finding finding = death_by("unknown", fmt::format("{}{}{}", ending, error.empty() ? "" : ": ", error));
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
  struct Card {
    MemoryClimb memory;
    PerInstance<MemoryClimb> instances;
    std::optional<Finding> xid;  // the first of the last burst that can end a job
    bool was_reachable = false;
    std::optional<Duration> lost_at;
  };

  // A card or an instance that the job ran on.
  struct Memory {
    Scope scope;
    const MemoryClimb* readings;
    bool has_leaked = false;
  };

  static void watch_faults(const SamplePosition& now, const DeviceSample& sample, Card& card);
  static std::vector<const GpuSummary*> gpus_of_job(const Summary& summary);
  std::vector<Memory> memories_of_job(const Summary& summary) const;

  std::optional<Finding> blame_failed_allocation(const Failure& failure) const;
  std::optional<Finding> blame_memory_message(const Failure& failure) const;
  std::optional<Finding> blame_caught_allocation(const Failure& failure) const;
  std::optional<Finding> blame_oom_killer(const Failure& failure) const;
  std::optional<Finding> blame_fault(const Failure& failure) const;
  std::optional<Finding> blame_memory_climb(const Failure& failure) const;
  std::optional<Finding> blame_signal(const Failure& failure) const;

  Finding explain_shortage(const Failure& failure, const ProbeEvidence::Shortage& shortage,
                           std::string_view doubt) const;

  std::vector<Card> cards_;  // by index
  KillWatch kills_;
  ProbeEvidence probe_;
  SamplePosition latest_;
};

void DeathDetector::add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& /*complete*/) {
  latest_ = now;
  const Duration time = now.nominal_elapsed();
  const auto add_memory = [&](MemoryClimb& memory, const Metrics& metrics) {
    auto used = metrics.number(Field::memory_used_mib);
    if (auto capacity = capacity_mib(metrics); used && capacity) memory.add(time, *used, *capacity);
  };
  for (const DeviceSample& sample : frame.gpus) {
    if (sample.index() >= std::ssize(cards_)) cards_.resize(sample.index() + 1);
    Card& card = cards_[sample.index()];
    add_memory(card.memory, sample.metrics);
    card.instances.update(
        sample, [](const Scope& /*scope*/) { return MemoryClimb(); },
        [&](MemoryClimb& memory, const Instance& instance) { add_memory(memory, instance.metrics); });
    watch_faults(now, sample, card);
  }
  if (frame.job) kills_.add(time, frame.job);
  probe_.add(time, frame);
}

void DeathDetector::watch_faults(const SamplePosition& now, const DeviceSample& sample, Card& card) {
  for (const int code : sample.xids) {
    Finding xid = xid_finding(sample.index(), now, code);
    if (xid.severity != Severity::critical) continue;
    if (!card.xid || Span{card.xid->span.start, now}.nominal_duration() > kLongestAfterXid / 2)
      card.xid = std::move(xid);
  }
  if (sample.state == DeviceState::ok) {
    card.was_reachable = true;
    card.lost_at.reset();
  } else if (sample.state == DeviceState::lost && card.was_reachable && !card.lost_at) {
    card.lost_at = now.nominal_elapsed();
  }
}

void DeathDetector::finish(const Summary& summary, std::vector<Finding>& complete) {
  const std::optional<Failure> failure = read_failure(summary, probe_);
  if (!failure) return;
  std::optional<Finding> found;
  for (const auto blame :
       {&DeathDetector::blame_failed_allocation, &DeathDetector::blame_memory_message, &DeathDetector::blame_oom_killer,
        &DeathDetector::blame_fault, &DeathDetector::blame_caught_allocation, &DeathDetector::blame_memory_climb,
        &DeathDetector::blame_signal}) {
    if (!found) found = (this->*blame)(*failure);
  }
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

// The cards on which the job was seen. If it was seen on none, as in a container, those on which it may have hidden.
std::vector<const GpuSummary*> DeathDetector::gpus_of_job(const Summary& summary) {
  std::vector<const GpuSummary*> gpus = summary.covered_gpus();
  const auto is_used = [](const GpuSummary* gpu) { return gpu->command_use == CommandUse::used; };
  if (std::ranges::any_of(gpus, is_used)) std::erase_if(gpus, std::not_fn(is_used));
  return gpus;
}

std::vector<DeathDetector::Memory> DeathDetector::memories_of_job(const Summary& summary) const {
  std::vector<Memory> memories;
  for (const GpuSummary* gpu : gpus_of_job(summary)) {
    const Card& card = cards_.at(gpu->device.index);
    if (gpu->instances.empty())
      memories.push_back({Scope{gpu->device.index}, &card.memory, gpu->leak_verdict == LeakVerdict::leak});
    for (const auto& [scope, memory] : card.instances.entries()) {
      const auto instance = std::ranges::find(gpu->instances, *scope.instance, &InstanceSummary::identity);
      if (instance != gpu->instances.end() && instance->is_covered())
        memories.push_back({scope, &memory, instance->leak_verdict == LeakVerdict::leak});
    }
  }
  return memories;
}

Finding DeathDetector::explain_shortage(const Failure& failure, const ProbeEvidence::Shortage& shortage,
                                        std::string_view doubt) const {
  Finding finding = death_by("gpu_oom", fmt::format("The job {}ran out of GPU memory", doubt));
  finding.advice = advice_for_gpu_oom(failure.summary, gpus_of_job(failure.summary));
  blame_process(shortage, finding);
  std::vector<Memory> memories = memories_of_job(failure.summary);
  if (const auto gpu = shortage.failure.allocator.gpu)
    std::erase_if(memories, [&](const Memory& memory) { return memory.scope.gpu != *gpu; });
  const Finding* leak = nullptr;
  std::optional<double> capacity;
  if (memories.size() == 1) {
    const auto& [scope, readings, has_leaked] = memories.front();
    finding.gpu = scope.gpu;
    finding.instance = scope.instance;
    finding.message = fmt::format("The job {}ran out of memory on {}", doubt, scope.name());
    if (has_leaked) leak = find_leak_behind(shortage.failure, scope, failure.summary);
    if (readings->capacity_mib() > 0) capacity = readings->capacity_mib();
  }
  explain_failed_allocation(shortage.failure, leak, capacity, finding);
  return finding;
}

std::optional<Finding> DeathDetector::blame_failed_allocation(const Failure& failure) const {
  if (!blames_gpu_memory(failure.error) || failure.has_telling_signal()) return std::nullopt;
  const auto* const shortage = probe_.find_shortage(failure.time, failure.error, failure.raised);
  return shortage != nullptr ? std::optional(explain_shortage(failure, *shortage, "")) : std::nullopt;
}

// Many programs catch every error only to log it and exit.
std::optional<Finding> DeathDetector::blame_caught_allocation(const Failure& failure) const {
  if (failure.has_telling_signal() || !(failure.error.empty() || is_relayed_error(failure.error))) return std::nullopt;
  const auto* const shortage = probe_.find_last_act(failure.time);
  if (shortage == nullptr) return std::nullopt;
  Finding finding = explain_shortage(failure, *shortage, "probably ");
  finding.evidence += " The process caught the error, but ended at once.";
  return finding;
}

std::optional<Finding> DeathDetector::blame_memory_message(const Failure& failure) const {
  if (!blames_gpu_memory(failure.error) || failure.has_telling_signal()) return std::nullopt;
  Finding finding = death_by("gpu_oom", "The job ran out of GPU memory");
  finding.cause = "It asked for more than was free.";
  finding.advice = advice_for_gpu_oom(failure.summary, gpus_of_job(failure.summary));
  // The message numbers the cards as the job sees them, and the allocation that failed shows in no sample.
  std::vector<Memory> memories = memories_of_job(failure.summary);
  if (memories.size() > 1) {
    std::erase_if(memories, [&](const Memory& memory) {
      return memory.readings->peak_mib(failure.time) < kNearlyFull * memory.readings->capacity_mib();
    });
  }
  if (memories.size() != 1 || memories.front().readings->capacity_mib() <= 0) return finding;
  const auto& [scope, readings, has_leaked] = memories.front();
  finding.gpu = scope.gpu;
  finding.instance = scope.instance;
  finding.message = "The job ran out of memory on " + scope.name();
  if (const Finding* const leak = has_leaked ? find_leak_on(scope, failure.summary) : nullptr) {
    finding.cause = "Its memory leaked until too little was free.";
    finding.advice = advice_for_fatal_leak(*leak);
  }
  finding.evidence =
      fmt::format("The last samples showed up to {} of {} in use.", format_number(readings->peak_mib(failure.time), 0),
                  describe_mib(readings->capacity_mib()));
  return finding;
}

std::optional<Finding> DeathDetector::blame_oom_killer(const Failure& failure) const {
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
  Finding finding =
      death_by("host_oom", fmt::format("The job {}ran out of host memory: the kernel killed {}", doubt,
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

std::optional<Finding> DeathDetector::blame_fault(const Failure& failure) const {
  if (!failure.may_be_of_gpu()) return std::nullopt;
  for (const GpuSummary* gpu : gpus_of_job(failure.summary)) {
    const int index = gpu->device.index;
    const Card& card = cards_.at(index);
    Finding finding = death_by("gpu_fault", "");
    finding.gpu = index;
    const auto before_end = [&](Duration time) { return format_duration(std::max<Duration>(failure.time - time, 0s)); };
    if (card.lost_at) {
      finding.message = fmt::format("The job died after GPU {} was lost", index);
      finding.cause = "The driver could no longer reach the card, which is a fault of the machine.";
      finding.evidence = fmt::format("The card was lost {} before the end.", before_end(*card.lost_at));
      finding.advice = "Restart from a checkpoint on another GPU, and tell the administrator.";
      return finding;
    }
    if (!card.xid || failure.time - card.xid->span.start.nominal_elapsed() > kLongestAfterXid) continue;
    const int code = card.xid->subject;
    finding.message = fmt::format("The job died after a fault on GPU {}: Xid {}", index, code);
    finding.cause = fmt::format("The driver reported that {}.", xid_meaning(code));
    finding.evidence =
        fmt::format("The Xid came {} before the end.", before_end(card.xid->span.start.nominal_elapsed()));
    if (gpu->by_others.memory_mib.peak() >= kEmptyCardMib)
      finding.evidence += " Other processes used the card too, and the driver does not say whose error it was.";
    finding.advice = card.xid->advice;
    finding.figures = card.xid->figures;
    return finding;
  }
  if (!blames_gpu_fault(failure.error)) return std::nullopt;
  Finding finding = death_by("gpu_fault", "The job died of a fault on a GPU");
  finding.cause =
      "Its runtime reported the fault. A bad address is usually the program's, and an ECC error the card's.";
  finding.advice =
      "Run it again with CUDA_LAUNCH_BLOCKING=1 to find the kernel. If it fails only on this card, tell the "
      "administrator.";
  return finding;
}

std::optional<Finding> DeathDetector::blame_memory_climb(const Failure& failure) const {
  if (failure.has_telling_signal() || !failure.may_be_of_gpu()) return std::nullopt;
  for (const auto& [scope, readings, has_leaked] : memories_of_job(failure.summary)) {
    const double capacity = readings->capacity_mib();
    const double peak = readings->peak_mib(failure.time);
    const auto climb = readings->climb_to_limit(failure.time);
    // A caching allocator lives on for a while after a leak has filled the card.
    const bool is_full_of_leak = has_leaked && capacity > 0 && peak >= kNearlyFull * capacity;
    if (!climb && !is_full_of_leak) continue;
    Finding finding = death_by("gpu_oom", "The job probably ran out of memory on " + scope.name());
    finding.gpu = scope.gpu;
    finding.instance = scope.instance;
    finding.cause = fmt::format("Memory {} until the {} was full.", has_leaked ? "leaked" : "grew", scope.noun());
    const Finding* const leak = has_leaked ? find_leak_on(scope, failure.summary) : nullptr;
    finding.advice = leak != nullptr ? advice_for_fatal_leak(*leak)
                                     : advice_for_gpu_oom(failure.summary, gpus_of_job(failure.summary));
    finding.evidence = fmt::format(
        "Just before the end, memory in use {}{} of {}.",
        climb ? fmt::format("rose in {} from {} to ", format_duration(climb->length), format_number(climb->from_mib, 0))
              : "had reached ",
        format_number(peak, 0), describe_mib(capacity));
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> DeathDetector::blame_signal(const Failure& failure) const {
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
      death_by("signal", fmt::format("{}{} was ended by {} ({})", who, pid ? fmt::format(" (pid {})", *pid) : "",
                                     signal->words, signal->name));
  finding.cause = signal->cause;
  finding.advice = signal->advice;
  if (pid) finding.process = ProcessRef{*pid, process ? process->identity : nullptr};
  if (rank) finding.suspect_ranks = {*rank};
  return finding;
}

}  // namespace

std::unique_ptr<JobDetector> make_death_detector() { return std::make_unique<DeathDetector>(); }

}  // namespace gpuvane
