#include <algorithm>
#include <optional>
#include <vector>

#include "analysis/findings/detector.h"
#include "analysis/leak/leak_watch.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostFollowed = 16;
// A process can be missing from a list or two, as when the driver's list and its sizes are read apart.
constexpr std::uint64_t kLongestAbsenceSamples = 2;

bool watches_command(const LeakWatch& watch) { return is_of_command(watch.process->identity); }

bool may_be_of_command(const ProcessRef& process, CommandUse use) {
  return process.identity ? process.identity->of_command : use == CommandUse::unknown;
}

// Finds leaks on one card or instance. Each process is judged by itself, so that its growth is neither hidden by
// another process nor blamed on one. The memory that no listed process explains is judged like one more process; in a
// log, that is all the memory.
class LeakDetector final : public DetectorBase<LeakDetector> {
 public:
  explicit LeakDetector(const Scope& watched) : DetectorBase(watched), unexplained_(watched) {}

  void add(const Observation& seen, std::vector<Finding>& complete) override;

  // With a command, these count only growth that may be its own.
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  struct Followed {
    LeakWatch watch;
    std::uint64_t last_seen = 0;  // the number of the sample, counted from 1
  };

  // What was found about a group of processes that are no longer followed.
  struct Outcome {
    bool was_judged = false;
    std::optional<Finding> worst_leak;
  };

  Followed* follow(const Process& process);
  void retire(LeakWatch& watch);
  bool unexplained_counts(std::optional<CommandUse> use) const;

  std::vector<Followed> followed_;
  LeakWatch unexplained_;
  Outcome of_command_;
  Outcome of_others_;
  Outcome of_unidentified_;  // processes whose pids mean nothing here, so that they may be the command's
  bool knows_command_memory_ = false;
  bool knows_memory_ = false;
  bool card_answers_ = true;
};

void LeakDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const SamplePosition& now = seen.now;
  const auto& used = seen.used_mib;
  const auto& total = seen.total_mib;
  card_answers_ = seen.card.state == DeviceState::ok;
  // The most that a holder of `mib` could have, if all the others keep what they have now.
  const auto ceiling_for = [&](double mib) {
    return total && used && *total > 0 ? std::optional(*total - std::max(*used - mib, 0.0)) : std::nullopt;
  };

  const bool is_listed = has_number(seen.card.process_status);
  for (const Process& process : seen.processes) {
    auto mib = process.metrics.number(Field::memory_used_mib);
    Followed* const followed = mib ? follow(process) : nullptr;
    // A pid is listed once for each MIG instance that it uses.
    if (followed == nullptr || followed->last_seen == now.sample + 1) continue;
    followed->last_seen = now.sample + 1;
    // The card's free memory is no limit for a process that is confined to an instance.
    const bool is_limited_here = scope().instance || process.instance.empty();
    followed->watch.add(now, *mib, is_limited_here ? ceiling_for(*mib) : std::nullopt);
    knows_command_memory_ |= watches_command(followed->watch);
    knows_memory_ = true;
  }

  double explained_mib = 0;
  for (auto followed = followed_.begin(); followed != followed_.end();) {
    const std::uint64_t absence = is_listed ? now.sample + 1 - followed->last_seen : 0;
    if (absence == 0) explained_mib += followed->watch.latest_mib();
    if (absence > kLongestAbsenceSamples) {
      retire(followed->watch);
      followed = followed_.erase(followed);
    } else {
      ++followed;
    }
  }
  if (!used) return;
  const double unexplained_mib = std::max(*used - explained_mib, 0.0);
  unexplained_.add(now, unexplained_mib, ceiling_for(unexplained_mib));
  knows_memory_ = true;
}

void LeakDetector::report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const {
  if (!card_answers_) return;
  const auto collect = [&](const LeakWatch& watch) {
    if (const auto& leak = watch.present_leak()) present.push_back(*leak);
  };
  for (const Followed& followed : followed_) {
    if (!use || may_be_of_command(*followed.watch.process, *use)) collect(followed.watch);
  }
  if (unexplained_counts(use)) collect(unexplained_);
}

void LeakDetector::finish(const FinishedRun& run, Conclusions& conclusions) {
  const std::optional<CommandUse> use = run.use;
  for (Followed& followed : followed_) retire(followed.watch);
  unexplained_.end_job();

  bool was_judged = false;
  bool leaks = false;
  const auto count = [&](bool judged, const std::optional<Finding>& leak) {
    was_judged |= judged;
    leaks |= leak.has_value();
    if (leak) conclusions.findings.push_back(*leak);
  };
  count(of_command_.was_judged, of_command_.worst_leak);
  if (!use || use == CommandUse::unknown) count(of_unidentified_.was_judged, of_unidentified_.worst_leak);
  if (!use) count(of_others_.was_judged, of_others_.worst_leak);
  if (unexplained_counts(use)) count(unexplained_.was_judged(), unexplained_.worst_leak());

  if (leaks) {
    conclusions.leak_verdict = LeakVerdict::leak;
  } else if (was_judged || use == CommandUse::unused) {
    conclusions.leak_verdict = LeakVerdict::none;
  } else {
    conclusions.leak_verdict = knows_memory_ ? LeakVerdict::too_short : LeakVerdict::unknown;
  }
}

// Gives null if there is no room to follow the process. On a crowded card the command's processes come first, and then
// the largest. A newcomer must be twice the size of the one that it replaces, so that the two do not keep swapping.
LeakDetector::Followed* LeakDetector::follow(const Process& process) {
  auto found = std::ranges::find(followed_, process.pid, [](const Followed& f) { return f.watch.process->pid; });
  if (found == followed_.end()) {
    if (followed_.size() == kMostFollowed) {
      const auto priority = [](const Followed& f) {
        return std::pair(watches_command(f.watch), 2 * f.watch.latest_mib());
      };
      const auto weakest = std::ranges::min_element(followed_, {}, priority);
      if (std::pair(is_of_command(process.identity), *process.metrics.number(Field::memory_used_mib)) <=
          priority(*weakest))
        return nullptr;
      retire(weakest->watch);
      followed_.erase(weakest);
    }
    found = followed_.insert(followed_.end(), {LeakWatch(scope())});
    found->watch.process = refer_to(process);
  }
  ProcessRef& known = *found->watch.process;
  if (process.identity && known.identity != process.identity) known.identity = process.identity;
  return &*found;
}

void LeakDetector::retire(LeakWatch& watch) {
  watch.end_job();
  Outcome& outcome = !watch.process->identity ? of_unidentified_ : watches_command(watch) ? of_command_ : of_others_;
  outcome.was_judged |= watch.was_judged();
  keep_worse(outcome.worst_leak, watch.worst_leak());
}

// Unexplained memory may be the command's only as long as the driver has not told how much the command holds.
bool LeakDetector::unexplained_counts(std::optional<CommandUse> use) const {
  return use != CommandUse::unused && !(use && knows_command_memory_);
}

}  // namespace

std::unique_ptr<Detector> make_leak_detector(const Scope& scope) { return std::make_unique<LeakDetector>(scope); }

}  // namespace gpuvane
