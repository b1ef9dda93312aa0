#include "analysis/groups/group_checks.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace gpuvane {
namespace {

// The interval that a threshold is compared with, or why there is none.
Result<ConfidenceInterval> checked_interval(const MeasureThreshold& threshold, const GroupComparison& all,
                                            std::size_t group) {
  const auto found = std::ranges::find_if(all.measures, [&](const GroupMeasure& measure) {
    return threshold.measure->name == measure.name || threshold.measure->name == measure.key;
  });
  const auto measure = static_cast<std::size_t>(found - all.measures.begin());
  if (found == all.measures.end() || !all.spreads[group][measure]) return failure("it is unknown");
  if (!threshold.needs_baseline()) {
    for (const std::string& why : {all.groups[group].why_no_verdict, found->why_no_verdict}) {
      if (!why.empty()) return failure("{}", why);
    }
    const Spread& spread = *all.spreads[group][measure];
    if (!spread.is_enough_of(all.groups[group])) return failure("it is unknown in too many runs");
    if (!spread.level) return failure("it takes at least {} runs", kFewestRunsToJudge);
    return *spread.level;
  }
  const GroupChange* const change = all.find_change(group, measure);
  if (change == nullptr) return failure("there is nothing to compare it with");
  if (!change->why_no_verdict.empty()) return failure("{}", change->why_no_verdict);
  if (threshold.basis == MeasureThreshold::Basis::change) return *change->difference;
  if (!change->percent) return failure("it is zero in {}", all.label(0));
  return *change->percent;
}

void check_group(const Check& check, const MeasureThreshold& threshold, const GroupComparison& all, std::size_t group,
                 CheckOutcome& outcome) {
  const std::string subject = fmt::format("{}{} of {}", threshold.needs_baseline() ? "the change in " : "",
                                          threshold.measure->name, all.label(group));
  const auto interval = checked_interval(threshold, all, group);
  if (!interval) {
    outcome.unknown.push_back(
        fmt::format("cannot check --fail-on '{}' on {}: {}", check.text, subject, interval.error().message));
    return;
  }
  const std::string_view unit =
      threshold.basis == MeasureThreshold::Basis::change_percent ? "%" : threshold.measure->unit;
  const std::string figures =
      fmt::format("{} is {} (between {} and {})", subject, with_unit(interval->estimate, unit, 3),
                  with_unit(interval->low, unit, 3), with_unit(interval->high, unit, 3));
  const bool low_trips = threshold.is_tripped_by(interval->low);
  const bool high_trips = threshold.is_tripped_by(interval->high);
  if (low_trips && high_trips) {
    outcome.trip(check, figures);
  } else if (low_trips || high_trips) {
    outcome.doubt(check, "is undecided: " + figures);
  }
}

}  // namespace

CheckOutcome evaluate_group_checks(const std::vector<Check>& checks, const GroupComparison& comparison) {
  CheckOutcome outcome;
  for (const Check& check : checks) {
    const auto* const threshold = std::get_if<MeasureThreshold>(&check.condition);
    if (threshold == nullptr || threshold->basis == MeasureThreshold::Basis::share_of_card) continue;
    for (std::size_t group = comparison.groups.size() > 1 ? 1 : 0; group < comparison.groups.size(); ++group)
      check_group(check, *threshold, comparison, group, outcome);
  }
  return outcome;
}

}  // namespace gpuvane
