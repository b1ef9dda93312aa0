#include "analysis/checks/check.h"

#include <cmath>

#include "analysis/checks/comparison.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// The field without which a finding cannot arise.
std::optional<Field> evidence_for(FindingKind kind) {
  switch (kind) {
    case FindingKind::memory_leak:
    case FindingKind::memory_spike:
      return Field::memory_used_mib;
    case FindingKind::near_oom:
      return Field::memory_total_mib;
    case FindingKind::idle:
    case FindingKind::imbalance:
    case FindingKind::starved:
      return Field::utilization_percent;
    case FindingKind::throttled:
      return Field::throttle_reasons;
    case FindingKind::xid:
      return Field::last_xid;
    default:
      return std::nullopt;
  }
}

class CheckEvaluator {
 public:
  CheckEvaluator(const Check& check, const Summary& run, CheckOutcome& outcome)
      : gate_(check), run_(run), outcome_(outcome) {}

  void check(FindingKind kind) {
    bool found = false;
    for (const Finding& finding : run_.findings) {
      if (finding.kind != kind) continue;
      trip(finding.message);
      found = true;
    }
    if (!found) explain_silence(kind);
  }

  void check(const Threshold& threshold, const Summary* baseline) {
    const Measure& measure = *threshold.measure;
    if (run_.covered_gpus().empty() && measure.source != Measure::Source::duration) return cannot_check(no_gpu());
    if (threshold.needs_baseline()) return check_change(threshold, *baseline);
    if (!measure.is_per_gpu())
      return compare(threshold, take_measure(measure, run_), measure.unit, std::string(measure.name));

    for (const GpuSummary* gpu : run_.covered_gpus()) {
      std::optional<double> value = take_measure(measure, *gpu);
      const bool is_share = threshold.basis == Threshold::Basis::share_of_card;
      if (is_share && value) {
        const auto total = gpu->stats(Field::memory_total_mib);
        value = total && total->max > 0 ? std::optional(100 * *value / total->max) : std::nullopt;
      }
      compare(threshold, value, is_share ? "% of the card" : measure.unit,
              fmt::format("{} on GPU {}", measure.name, gpu->device.index));
    }
  }

 private:
  void check_change(const Threshold& threshold, const Summary& baseline) {
    const Measure& measure = *threshold.measure;
    const ComparedMeasure pair{&measure, {take_measure(measure, baseline), take_measure(measure, run_)}};
    const std::string subject = pair.change(1) ? fmt::format("the change in {} (from {} to {})", measure.name,
                                                             with_unit(pair.values[0], measure.unit, 2),
                                                             with_unit(pair.values[1], measure.unit, 2))
                                               : std::string(measure.name);
    if (threshold.basis == Threshold::Basis::change) return compare(threshold, pair.change(1), measure.unit, subject);
    compare(threshold, pair.change_percent(1), "%", subject);
  }

  void compare(const Threshold& threshold, std::optional<double> value, std::string_view unit,
               const std::string& subject) {
    if (!value) return cannot_check(subject + " is unknown");
    // To nine places, or 105 against 100 could come out a hair over +5%.
    const double excess = std::round((*value - threshold.limit) * 1e9) * (threshold.trips_above ? 1 : -1);
    if (excess > 0 || (excess == 0 && threshold.trips_at_limit))
      trip(fmt::format("{} is {}", subject, with_unit(value, unit, 2)));
  }

  // No finding is good news only if it could have been found.
  void explain_silence(FindingKind kind) {
    if (run_.covered_gpus().empty())
      outcome_.doubts.push_back(fmt::format("--fail-on {} passed, but {}", gate_.text, no_gpu()));
    if (kind == FindingKind::neighbour && run_.start.command.empty()) {
      return cannot_check("only a monitored command (monitor -- COMMAND) has neighbours");
    }
    const auto field = evidence_for(kind);
    for (const GpuSummary* gpu : run_.covered_gpus()) {
      if (field && !gpu->stats(*field) && !gpu->watched_codes.contains(*field)) {
        cannot_check(fmt::format("{} on GPU {} is unknown", info(*field).name, gpu->device.index));
      } else if (kind == FindingKind::memory_leak && !gpu->could_judge_leaks()) {
        outcome_.doubts.push_back(fmt::format("--fail-on {} passed on GPU {}, where the run was too short to judge",
                                              gate_.text, gpu->device.index));
      } else if (kind == FindingKind::neighbour && gpu->command_use == CommandUse::unknown) {
        cannot_check(fmt::format("whose processes were on GPU {} is unknown", gpu->device.index));
      }
    }
  }

  std::string no_gpu() const {
    return run_.gpus.empty() ? "there is no sample" : "the command was not seen on any GPU";
  }
  void trip(std::string_view why) {
    outcome_.tripped.push_back(fmt::format("--fail-on '{}' tripped: {}", gate_.text, why));
  }
  void cannot_check(std::string_view why) {
    outcome_.unknown.push_back(fmt::format("cannot check --fail-on '{}': {}", gate_.text, why));
  }

  const Check& gate_;
  const Summary& run_;
  CheckOutcome& outcome_;
};

}  // namespace

CheckOutcome evaluate_checks(const std::vector<Check>& checks, const Summary& run, const Summary* baseline) {
  CheckOutcome outcome;
  for (const Check& check : checks) {
    CheckEvaluator evaluator(check, run, outcome);
    if (const auto* kind = std::get_if<FindingKind>(&check.condition)) {
      evaluator.check(*kind);
    } else {
      evaluator.check(std::get<Threshold>(check.condition), baseline);
    }
  }
  return outcome;
}

}  // namespace gpuvane
