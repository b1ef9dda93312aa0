#include "analysis/checks/comparison.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

constexpr auto kPhaseMeasures =
    std::to_array<std::string_view>({"duration", "avg_utilization", "max_memory", "energy"});

const Phase* find_phase(const ComparedRun& run, const std::string& name) {
  const auto found = std::ranges::find(run.summary.phases, name, &Phase::name);
  return found == run.summary.phases.end() ? nullptr : &*found;
}

// A run whose command was seen on no GPU has neither kind of figure, so it has no say.
Whose choose_whose(const Measure& measure, std::span<const ComparedRun> runs) {
  if (measure.source == Measure::Source::host_memory) return Whose::job;
  const auto has_own = [&](const ComparedRun& run) { return has_jobs_own(measure, run.summary); };
  const auto has_only_cards = [&](const ComparedRun& run) {
    return !has_own(run) && !run.summary.covered_gpus().empty();
  };
  return std::ranges::any_of(runs, has_own) && std::ranges::none_of(runs, has_only_cards) ? Whose::job : Whose::card;
}

ComparedPhase compare_phase(const Comparison& comparison, std::span<const ComparedRun> runs, const std::string& name) {
  ComparedPhase compared{.name = name};
  for (const std::string_view measure_name : kPhaseMeasures) {
    const ComparedMeasure& whole = comparison.row(measure_name);
    ComparedMeasure& row = compared.measures.emplace_back(ComparedMeasure{whole.measure, whole.whose});
    for (const ComparedRun& run : runs) {
      const Phase* const phase = find_phase(run, name);
      row.values.push_back(phase != nullptr ? take_measure(*row.measure, run.summary, *phase, row.whose)
                                            : std::nullopt);
    }
  }
  return compared;
}

}  // namespace

std::optional<double> ComparedMeasure::change(std::size_t run) const {
  return values.front() && values[run] ? std::optional(*values[run] - *values.front()) : std::nullopt;
}

std::optional<double> ComparedMeasure::change_percent(std::size_t run) const {
  const auto difference = change(run);
  if (!difference || *difference == 0) return difference;
  return *values.front() == 0 ? std::nullopt : std::optional(100 * *difference / std::abs(*values.front()));
}

const ComparedMeasure& Comparison::row(std::string_view name) const {
  return *std::ranges::find(measures, name, [](const ComparedMeasure& each) { return each.measure->name; });
}

Comparison compare_runs(std::vector<ComparedRun> runs) {
  Comparison comparison;
  for (const Measure& measure : kMeasures) {
    ComparedMeasure& row = comparison.measures.emplace_back(ComparedMeasure{&measure, choose_whose(measure, runs)});
    for (const ComparedRun& run : runs) row.values.push_back(take_measure(measure, run.summary, row.whose));
  }
  const auto others = std::span(runs).subspan(1);
  for (const ComparedRun& run : runs) {
    for (const Phase& phase : run.summary.phases) {
      const auto has_it = [&](const ComparedRun& other) { return find_phase(other, phase.name) != nullptr; };
      if (has_it(runs.front()) && std::ranges::any_of(others, has_it)) {
        if (&run == &runs.front()) comparison.phases.push_back(compare_phase(comparison, runs, phase.name));
      } else if (std::ranges::count(comparison.unmatched_phases, phase.name) == 0) {
        comparison.unmatched_phases.push_back(phase.name);
      }
    }
  }
  comparison.runs = std::move(runs);
  return comparison;
}

}  // namespace gpuvane
