#include "analysis/checks/comparison_checks.h"

#include "analysis/checks/run_flaws.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// Gives the first run, or the checked one, if another process changed its figure. Otherwise it gives null.
const ComparedRun* find_spoilt(const Comparison& comparison, const ComparedMeasure& row, std::size_t run) {
  for (const ComparedRun* each : {&comparison.runs.front(), &comparison.runs[run]}) {
    if (is_spoilt_by_neighbour(*row.measure, row.whose, each->summary)) return each;
  }
  return nullptr;
}

bool is_of_whole_card(const ComparedMeasure& row) { return row.whose == Whose::card && row.measure->is_of_gpus(); }

std::string why_shared(const ComparedMeasure& row, const ComparedRun& run) {
  return fmt::format("{} is the card's, which {} shared with another process", row.measure->name, run.name);
}

CheckOutcome check_change(const Check& check, const MeasureThreshold& threshold, const Comparison& comparison,
                          std::size_t run) {
  const Measure& measure = *threshold.measure;
  const ComparedMeasure& row = comparison.row(measure.name);
  const ComparedRun& first = comparison.runs.front();
  const ComparedRun* const spoilt = find_spoilt(comparison, row, run);
  const bool is_percent = threshold.basis == MeasureThreshold::Basis::change_percent;
  const std::optional<double> change = is_percent ? row.change_percent(run) : row.change(run);
  // The rest of a run could only have raised its peak. Any other figure of a part says nothing about the whole.
  const bool holds_for_part =
      (measure.source == Measure::Source::max || measure.source == Measure::Source::host_memory) &&
      threshold.trips_above;

  CheckOutcome outcome;
  if (!first.flaw.empty()) {
    outcome.cannot_check(check, fmt::format("{} is no baseline, because {}", first.name, first.flaw));
  } else if (!change) {
    outcome.cannot_check(check,
                         fmt::format("{} is {}", measure.name, row.change(run) ? "zero in " + first.name : "unknown"));
  } else if (spoilt != nullptr && is_of_whole_card(row)) {
    outcome.cannot_check(check, why_shared(row, *spoilt));
  } else if (threshold.is_tripped_by(*change) && (comparison.runs[run].flaw.empty() || holds_for_part)) {
    outcome.trip(
        check, fmt::format("the change in {}{} (from {} to {}) is {}", row.whose == Whose::job ? "the job's own " : "",
                           measure.name, with_unit(row.values.front(), measure.unit, 2),
                           with_unit(row.values[run], measure.unit, 2),
                           with_unit(change, is_percent ? "%" : measure.unit, 2)));
  } else if (spoilt != nullptr) {
    outcome.doubt(check, "another process computed on the card during " + spoilt->name);
  }
  return outcome;
}

CheckOutcome check_level(const Check& check, const MeasureThreshold& threshold, const Comparison& comparison,
                         std::size_t run) {
  const ComparedMeasure& row = comparison.row(threshold.measure->name);
  const ComparedRun& checked = comparison.runs[run];
  CheckOutcome outcome = evaluate_checks({check}, checked.summary, row.whose);
  // A neighbour only adds to a card's figure, so it can lift the run over a lower limit, but not under an upper one.
  if (!threshold.trips_above && outcome.tripped.empty() && is_of_whole_card(row) &&
      is_spoilt_by_neighbour(*row.measure, row.whose, checked.summary)) {
    outcome.cannot_check(check, why_shared(row, checked));
  }
  return outcome;
}

CheckOutcome check_one(const Check& check, const Comparison& comparison, std::size_t run) {
  const auto* const threshold = std::get_if<MeasureThreshold>(&check.condition);
  if (threshold == nullptr) return evaluate_checks({check}, comparison.runs[run].summary);
  return threshold->needs_baseline() ? check_change(check, *threshold, comparison, run)
                                     : check_level(check, *threshold, comparison, run);
}

}  // namespace

CheckOutcome check_compared_run(const std::vector<Check>& checks, const Comparison& comparison, std::size_t run) {
  CheckOutcome all;
  for (const Check& check : checks) {
    const CheckOutcome outcome = check_one(check, comparison, run);
    if (const std::string& flaw = comparison.runs[run].flaw; outcome.tripped.empty() && !flaw.empty()) {
      all.cannot_check(check, flaw);
    } else {
      all.add(outcome);
    }
  }
  return all;
}

}  // namespace gpuvane
