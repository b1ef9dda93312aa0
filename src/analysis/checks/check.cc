#include "analysis/checks/check.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace gpuvane {
namespace {

// Whether the field was read on the card, or else on each instance that findings are about. A container may show the
// memory of its instance but not that of the card.
bool was_read(const GpuSummary& gpu, Field field) {
  if (gpu.stats(field) || gpu.watched_codes.contains(field)) return true;
  if (field == Field::memory_total_mib && gpu.stats(Field::memory_used_mib) && gpu.stats(Field::memory_free_mib))
    return true;
  const auto lacks_it = [&](const InstanceSummary& each) { return each.is_covered() && !each.stats(field); };
  return !gpu.instances.empty() && std::ranges::none_of(gpu.instances, lacks_it);
}

// A command that ran out of GPU memory trips `near_oom` too, although the allocation that failed is in no sample.
bool counts_as(const Finding& finding, FindingKind kind) {
  if (finding.kind == FindingKind::hung && finding.severity == Severity::info) return false;  // the job went on
  return finding.kind == kind || (kind == FindingKind::near_oom && finding.death_cause == DeathCause::gpu_oom);
}

class CheckEvaluator {
 public:
  CheckEvaluator(const Check& check, const Summary& run, CheckOutcome& outcome)
      : check_(check), run_(run), outcome_(outcome) {}

  void evaluate(FindingKind kind) {
    bool found = false;
    for (const Finding& finding : run_.findings) {
      if (!counts_as(finding, kind)) continue;
      trip(finding.message);
      found = true;
    }
    if (!found) judge_absence(info(kind));
  }

  void evaluate(const MeasureThreshold& threshold, Whose whose) {
    const Measure& measure = *threshold.measure;
    if (run_.covered_gpus().empty() && measure.is_of_gpus()) return cannot_check(no_gpu());
    if (threshold.needs_baseline()) return cannot_check("there is no run to change from");
    if (!measure.is_per_gpu())
      return compare(threshold, take_measure(measure, run_), measure.unit, std::string(measure.name));

    for (const GpuSummary* gpu : run_.covered_gpus()) {
      std::optional<double> value = take_measure(measure, *gpu, whose);
      const bool is_share = threshold.basis == MeasureThreshold::Basis::share_of_card;
      if (is_share && value) {
        const auto total = gpu->stats(Field::memory_total_mib);
        value = total && total->max > 0 ? std::optional(100 * *value / total->max) : std::nullopt;
      }
      compare(
          threshold, value, is_share ? "% of the card" : measure.unit,
          fmt::format("{}{} on GPU {}", whose == Whose::job ? "the job's own " : "", measure.name, gpu->device.index));
    }
  }

 private:
  void compare(const MeasureThreshold& threshold, std::optional<double> value, std::string_view unit,
               const std::string& subject) {
    if (!value) return cannot_check(subject + " is unknown");
    if (threshold.is_tripped_by(*value)) trip(fmt::format("{} is {}", subject, with_unit(value, unit, 2)));
  }

  // The absence of a finding is a pass only if the detector had what it needs to find one.
  void judge_absence(const FindingKindInfo& kind) {
    if (run_.covered_gpus().empty()) outcome_.doubt(check_, no_gpu());
    if (kind.precondition == FindingKindInfo::Precondition::command_known && run_.start.command.empty()) {
      return cannot_check("it needs a monitored command (monitor -- COMMAND)");
    }
    if (kind.precondition == FindingKindInfo::Precondition::exit_known && !run_.end.exit)
      return cannot_check("it needs a command that was monitored to its end (monitor -- COMMAND)");
    if (kind.precondition == FindingKindInfo::Precondition::job_watched && !run_.job)
      return cannot_check("it needs the processes of a monitored command (monitor -- COMMAND)");
    for (const GpuSummary* gpu : run_.covered_gpus()) {
      if (kind.evidence && !was_read(*gpu, *kind.evidence)) {
        cannot_check(fmt::format("{} on GPU {} is unknown", info(*kind.evidence).name, gpu->device.index));
      } else {
        judge_precondition(kind.precondition, *gpu);
      }
    }
  }

  void judge_precondition(FindingKindInfo::Precondition precondition, const GpuSummary& gpu) {
    switch (precondition) {
      case FindingKindInfo::Precondition::none:
      case FindingKindInfo::Precondition::exit_known:
      case FindingKindInfo::Precondition::job_watched:
        break;
      case FindingKindInfo::Precondition::leaks_judged:
        if (gpu.could_judge_leaks()) break;
        outcome_.doubts.push_back(
            fmt::format("--fail-on '{}' passed on GPU {}, where {}", check_.text, gpu.device.index,
                        gpu.leak_verdict == LeakVerdict::hidden ? "memory that was taken in advance would hide a leak"
                                                                : "the run was too short to judge"));
        break;
      case FindingKindInfo::Precondition::command_known:
        if (gpu.command_use != CommandUse::unknown) break;
        cannot_check(fmt::format("whose processes were on GPU {} is unknown", gpu.device.index));
        break;
    }
  }

  std::string no_gpu() const {
    return run_.gpus.empty() ? "there is no sample" : "the command was not seen on any GPU";
  }
  void trip(std::string_view why) { outcome_.trip(check_, why); }
  void cannot_check(std::string_view why) { outcome_.cannot_check(check_, why); }

  const Check& check_;
  const Summary& run_;
  CheckOutcome& outcome_;
};

}  // namespace

bool MeasureThreshold::is_tripped_by(double value) const {
  // The difference is rounded to nine decimals. Otherwise 105 against 100 could come out slightly over +5%.
  const double excess = std::round((value - limit) * 1e9) * (trips_above ? 1 : -1);
  return excess > 0 || (excess == 0 && trips_at_limit);
}

void CheckOutcome::trip(const Check& check, std::string_view why) {
  tripped.push_back(fmt::format("--fail-on '{}' tripped: {}", check.text, why));
}

void CheckOutcome::cannot_check(const Check& check, std::string_view why) {
  unknown.push_back(fmt::format("cannot check --fail-on '{}': {}", check.text, why));
}

void CheckOutcome::doubt(const Check& check, std::string_view why) {
  doubts.push_back(fmt::format("--fail-on '{}' passed, but {}", check.text, why));
}

void CheckOutcome::add(const CheckOutcome& other, const std::string& prefix) {
  for (const auto list : {&CheckOutcome::tripped, &CheckOutcome::unknown, &CheckOutcome::doubts}) {
    for (const std::string& sentence : other.*list) (this->*list).push_back(prefix + sentence);
  }
}

CheckOutcome evaluate_checks(const std::vector<Check>& checks, const Summary& run, Whose whose) {
  CheckOutcome outcome;
  for (const Check& check : checks) {
    CheckEvaluator evaluator(check, run, outcome);
    if (const auto* kind = std::get_if<FindingKind>(&check.condition)) {
      evaluator.evaluate(*kind);
    } else {
      evaluator.evaluate(std::get<MeasureThreshold>(check.condition), whose);
    }
  }
  return outcome;
}

}  // namespace gpuvane
