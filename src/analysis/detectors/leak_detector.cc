#include <algorithm>
#include <optional>
#include <vector>

#include "analysis/findings/detector.h"
#include "analysis/leak/card_leak_finding.h"
#include "analysis/leak/leak_watch.h"
#include "analysis/leak/preallocation.h"
#include "analysis/leak/probed_processes.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostFollowed = 16;
// A process can be missing from a list or two, as when the driver's list and its sizes are read apart.
constexpr std::uint64_t kLongestAbsenceSamples = 2;

bool may_be_of_command(const ProcessRef& process, CommandUse use) {
  return process.identity ? process.identity->of_command : use == CommandUse::unknown;
}

// Weights come at the pace of a disk. Slower growth for minutes is reported even if the GPU never worked.
bool looks_like_loading(const Leak& leak) {
  constexpr double kSlowDiskMibPerS = 64;
  return leak.may_be_loading &&
         (leak.growth.mib_per_s >= kSlowDiskMibPerS || leak.growth.span.nominal_duration() < 1min);
}

// A process's own utilization is coarse and late, so it is asked only where the card's may be someone else's.
bool process_computes(const Observation& seen, const Process& process) {
  return seen.may_be_working() &&
         (seen.processes.size() == 1 || process.metrics.number(Field::utilization_percent) != 0);
}

// Finds leaks on one card or instance. Each process is judged by itself, so that its growth is neither hidden by
// another process nor blamed on one. The memory that no listed process explains is judged like one more process; in a
// log, that is all the memory. With --probe the live tensors of each process are judged too, as a cache or a pool can
// hide their growth from the driver.
class LeakDetector final : public DetectorBase<LeakDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;

  // With a command, these count only growth that may be its own.
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  struct Holder {
    std::optional<ProcessRef> process;  // empty for the unexplained memory
    LeakWatch watch{MemoryPlace::card};
    std::optional<double> used_when_listed_mib;  // on the card, when the size of the process last changed
    Preallocation pool;
    bool had_pool = false;        // in a job that has ended
    std::uint64_t last_seen = 0;  // the number of the sample, counted from 1

    bool is_command() const { return is_of_command(process->identity); }
    // Empty if the pid means nothing here.
    std::optional<int> known_pid() const {
      return process && process->identity ? std::optional(process->pid) : std::nullopt;
    }
    void add(const Observation& seen, MemoryReading& reading);
  };

  // What was found about a group of holders that are no longer followed.
  struct Outcome {
    bool was_judged = false;
    bool is_in_doubt = false;
    bool had_pool = false;
    std::optional<Finding> worst_leak;

    void keep_if_worse(std::optional<Finding> leak) {
      if (leak && (!worst_leak || leak->weight > worst_leak->weight)) worst_leak = std::move(leak);
    }
  };

  using Probed = ProbedProcesses::Entry;
  using TensorLeakOf = std::optional<Leak> (AllocatorWatch::*)() const;

  Holder* follow(const Process& process);
  void retire(Holder& holder);
  void retire(const Probed& probed);
  bool unexplained_counts(std::optional<CommandUse> use) const;
  std::optional<Finding> finding_of(const Holder& holder, const Leak& leak, TensorLeakOf leak_of) const;
  Finding finding_of(const Probed& probed, const Leak& leak) const;

  PhaseCursor phases_;
  std::vector<Holder> followed_;
  Holder unexplained_;
  ProbedProcesses probed_;
  Outcome of_tensors_;
  Outcome of_command_;
  Outcome of_others_;
  Outcome of_unidentified_;  // processes whose pids mean nothing here, so that they may be the command's
  Outcome of_unexplained_;
  bool knows_command_memory_ = false;
  bool knows_memory_ = false;
  bool card_answers_ = true;
};

void LeakDetector::Holder::add(const Observation& seen, MemoryReading& reading) {
  // A process's size is read less often than the card's, and would put growth in a later phase. The card's own
  // reading makes up for that if nobody else is on it.
  if (process && seen.processes.size() == 1 && seen.used_mib) {
    if (!used_when_listed_mib || reading.mib != watch.latest_mib()) used_when_listed_mib = seen.used_mib;
    reading.unlisted_mib = std::max(*seen.used_mib - *used_when_listed_mib, -reading.mib);
  } else {
    used_when_listed_mib.reset();
  }
  watch.add(seen.now, reading);
  if (!reading.ceiling_mib) return;
  had_pool |= pool.ends_with(reading.mib) && pool.holds();
  pool.add(seen.now, reading.mib, *seen.usable_mib, reading.computes);
}

void LeakDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const SamplePosition& now = seen.now;
  const auto& used = seen.used_mib;
  const auto& usable = seen.usable_mib;
  phases_.advance(seen.marks);
  card_answers_ = seen.card.state == DeviceState::ok;
  for (const Probed& gone : probed_.add(seen, scope(), phases_.phase())) retire(gone);
  // The most that a holder of `mib` could have, if all the others keep what they have now.
  const auto ceiling_for = [&](double mib) {
    return usable && used && *usable > 0 ? std::optional(*usable - std::max(*used - mib, 0.0)) : std::nullopt;
  };

  const bool is_listed = has_number(seen.card.process_status);
  for (const Process& process : seen.processes) {
    auto mib = process.metrics.number(Field::memory_used_mib);
    Holder* const holder = mib ? follow(process) : nullptr;
    // A pid is listed once for each MIG instance that it uses.
    if (holder == nullptr || holder->last_seen == now.sample + 1) continue;
    holder->last_seen = now.sample + 1;
    // The card's free memory is no limit for a process that is confined to an instance.
    const bool is_limited_here = scope().instance || process.instance.empty();
    MemoryReading reading{*mib, is_limited_here ? ceiling_for(*mib) : std::nullopt, process_computes(seen, process),
                          phases_.phase()};
    holder->add(seen, reading);
    knows_command_memory_ |= holder->is_command();
    knows_memory_ = true;
  }

  double explained_mib = 0;
  for (auto holder = followed_.begin(); holder != followed_.end();) {
    const std::uint64_t absence = is_listed ? now.sample + 1 - holder->last_seen : 0;
    if (absence == 0) explained_mib += holder->watch.latest_mib();
    if (absence > kLongestAbsenceSamples) {
      retire(*holder);
      holder = followed_.erase(holder);
    } else {
      ++holder;
    }
  }
  if (!used) return;
  const double unexplained_mib = std::max(*used - explained_mib, 0.0);
  MemoryReading unexplained{.mib = unexplained_mib, .computes = seen.may_be_working(), .phase = phases_.phase()};
  // NOLINTNEXTLINE(bugprone-optional-value-conversion): GCC copies an optional slowly.
  if (auto ceiling = ceiling_for(unexplained_mib)) unexplained.ceiling_mib = *ceiling;
  unexplained_.add(seen, unexplained);
  knows_memory_ = true;
}

void LeakDetector::report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const {
  if (!card_answers_) return;
  const auto collect = [&](const Holder& holder) {
    // Loading from a slow disk looks like a leak until it ends.
    const auto& leak = holder.watch.present_leak();
    if (!leak || leak->may_be_loading) return;
    if (auto finding = finding_of(holder, *leak, &AllocatorWatch::present_leak)) present.push_back(std::move(*finding));
  };
  for (const Probed& probed : probed_.entries()) {
    const auto leak = probed.is_running ? probed.watch.present_leak() : std::nullopt;
    if (leak && !leak->may_be_loading) present.push_back(finding_of(probed, *leak));
  }
  for (const Holder& holder : followed_) {
    if (!use || may_be_of_command(*holder.process, *use)) collect(holder);
  }
  if (unexplained_counts(use)) collect(unexplained_);
}

void LeakDetector::finish(const FinishedRun& run, Conclusions& conclusions) {
  const std::optional<CommandUse> use = run.use;
  for (Holder& holder : followed_) retire(holder);
  retire(unexplained_);
  for (const Probed& probed : probed_.entries()) retire(probed);

  bool was_judged = false;
  bool is_in_doubt = false;
  bool had_pool = false;
  bool leaks = false;
  const auto count = [&](const Outcome& outcome) {
    was_judged |= outcome.was_judged;
    is_in_doubt |= outcome.is_in_doubt;
    had_pool |= outcome.had_pool;
    leaks |= outcome.worst_leak.has_value();
    if (outcome.worst_leak) conclusions.findings.push_back(*outcome.worst_leak);
  };
  count(of_tensors_);
  count(of_command_);
  if (!use || use == CommandUse::unknown) count(of_unidentified_);
  if (!use) count(of_others_);
  if (unexplained_counts(use)) count(of_unexplained_);

  if (leaks) {
    conclusions.leak_verdict = LeakVerdict::leak;
  } else if (had_pool) {
    conclusions.leak_verdict = LeakVerdict::hidden;
  } else if ((was_judged && !is_in_doubt) || use == CommandUse::unused) {
    conclusions.leak_verdict = LeakVerdict::none;
  } else {
    conclusions.leak_verdict = knows_memory_ ? LeakVerdict::too_short : LeakVerdict::unknown;
  }
}

// Gives null if there is no room to follow the process. On a crowded card the command's processes come first, and then
// the largest. A newcomer must be twice the size of the one that it replaces, so that the two do not keep swapping.
LeakDetector::Holder* LeakDetector::follow(const Process& process) {
  auto found = std::ranges::find(followed_, process.pid, [](const Holder& holder) { return holder.process->pid; });
  if (found == followed_.end()) {
    if (followed_.size() == kMostFollowed) {
      const auto priority = [](const Holder& holder) {
        return std::pair(holder.is_command(), 2 * holder.watch.latest_mib());
      };
      const auto weakest = std::ranges::min_element(followed_, {}, priority);
      if (std::pair(is_of_command(process.identity), *process.metrics.number(Field::memory_used_mib)) <=
          priority(*weakest))
        return nullptr;
      retire(*weakest);
      followed_.erase(weakest);
    }
    found = followed_.insert(followed_.end(), {.process = refer_to(process)});
  }
  ProcessRef& known = *found->process;
  if (process.identity && known.identity != process.identity) known.identity = process.identity;
  return &*found;
}

void LeakDetector::retire(Holder& holder) {
  holder.watch.end_job();
  Outcome& outcome = !holder.process             ? of_unexplained_
                     : !holder.process->identity ? of_unidentified_
                     : holder.is_command()       ? of_command_
                                                 : of_others_;
  outcome.was_judged |= holder.watch.was_judged();
  outcome.is_in_doubt |= holder.watch.is_in_doubt();
  outcome.had_pool |= (holder.had_pool || holder.pool.holds()) && !probed_.sees_into_pool(holder.known_pid());
  const auto& leak = holder.watch.worst_leak();
  if (leak && !looks_like_loading(*leak)) outcome.keep_if_worse(finding_of(holder, *leak, &AllocatorWatch::final_leak));
}

void LeakDetector::retire(const Probed& probed) {
  of_tensors_.was_judged |= probed.watch.was_judged();
  const auto leak = probed.watch.final_leak();
  if (leak && !looks_like_loading(*leak)) of_tensors_.keep_if_worse(finding_of(probed, *leak));
}

// Unexplained memory may be the command's only as long as the driver has not told how much the command holds.
bool LeakDetector::unexplained_counts(std::optional<CommandUse> use) const {
  return use != CommandUse::unused && !(use && knows_command_memory_);
}

// Gives nothing for growth that is only the driver's view of a leak of live tensors, which has a finding of its own.
std::optional<Finding> LeakDetector::finding_of(const Holder& holder, const Leak& leak, TensorLeakOf leak_of) const {
  const bool is_neighbour = holder.process && holder.process->identity && !holder.is_command();
  const Probed* const probed = is_neighbour ? nullptr : probed_.find_behind(holder.known_pid(), leak.growth);
  if (probed == nullptr) return card_leak_finding(scope(), leak, holder.process, std::nullopt);
  const auto of_tensors = (probed->watch.*leak_of)();
  if (of_tensors && !looks_like_loading(*of_tensors) && probed->watch.explains(leak.growth)) return std::nullopt;
  return card_leak_finding(scope(), leak, holder.known_pid() ? holder.process : probed->process,
                           probed->watch.find_source(leak.growth));
}

Finding LeakDetector::finding_of(const Probed& probed, const Leak& leak) const {
  return card_leak_finding(scope(), leak, probed.process, probed.watch.find_lines(leak.growth));
}

}  // namespace

std::unique_ptr<Detector> make_leak_detector(const Scope& scope) { return std::make_unique<LeakDetector>(scope); }

}  // namespace gpuvane
