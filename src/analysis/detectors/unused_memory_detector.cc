#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr Duration kShortestDisuse = 5min;  // longer than a checkpoint takes
constexpr double kLeastUnusedMib = 1024;    // more than a CUDA context holds

std::string describe_gib(double mib) { return with_unit(mib / 1024, "GiB", mib < 10 * 1024 ? 1 : 0); }

// Finds processes that hold memory and have run nothing for minutes, whether or not they ever did. On a card that lists
// no processes, it judges the card's memory as a whole.
class UnusedMemoryDetector final : public DetectorBase<UnusedMemoryDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& /*complete*/) override {
    if (seen.now.after_gap) holders_.clear();
    const bool card_is_idle = seen.utilization_percent == 0;
    for (const Process& process : seen.processes) {
      const auto own_percent = process.metrics.number(Field::utilization_percent);
      if (own_percent ? *own_percent == 0 : card_is_idle)
        note_holder(seen.now, &process, process.metrics[Field::memory_used_mib]);
    }
    if (card_is_idle && !has_number(seen.card.process_status))
      note_holder(seen.now, nullptr, seen.metrics[Field::memory_used_mib]);
    if (holders_.empty()) return;
    // Unknown is not idle, so a sample that cannot tell ends the stretch too.
    std::erase_if(holders_, [&](const auto& entry) { return entry.second.span.end.sample != seen.now.sample; });
  }

  void report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const override {
    for (const auto& [pid, holder] : holders_) {
      if (holder.span.nominal_duration() < kShortestDisuse) continue;
      const std::string brief =
          fmt::format("holds {}, idle for {}", describe_gib(holder.mib), describe_length_so_far(holder.span));
      present.push_back(
          {.kind = FindingKind::unused_memory,
           .severity = Severity::warning,
           .span = holder.span,
           .message = fmt::format("{}{} {}", holder.process ? describe_process(*holder.process) + " on " : "",
                                  scope().name(), brief),
           .brief = brief,
           .advice = "A forgotten notebook or a deadlock looks like this. `gpuvane stacks` shows where it waits.",
           .process = holder.process});
    }
  }

 private:
  struct IdleHolder {
    Span span;
    double mib = 0;
    std::optional<ProcessRef> process;
  };

  // `process` is null for the card as a whole.
  void note_holder(const SamplePosition& now, const Process* process, const Value& held) {
    if (held.number() < kLeastUnusedMib || held.status() == Status::shared) return;
    const auto [entry, is_new] = holders_.try_emplace(process != nullptr ? process->pid : 0);
    IdleHolder& holder = entry->second;
    if (is_new) holder.span.start = now;
    holder.span.end = now;
    holder.mib = *held.number();
    if (process != nullptr) holder.process = refer_to(*process);
  }

  std::map<int, IdleHolder> holders_;  // by pid; 0 stands for the card as a whole
};

}  // namespace

std::unique_ptr<Detector> make_unused_memory_detector(const Scope& scope) {
  return std::make_unique<UnusedMemoryDetector>(scope);
}

}  // namespace gpuvane
