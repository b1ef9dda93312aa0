#include "analysis/checks/comparison.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

constexpr auto kPhaseMeasures =
    std::to_array<std::string_view>({"duration", "avg_utilization", "max_memory", "energy"});

const Phase* find_phase(const NamedRun& run, const std::string& name) {
  const auto found = std::ranges::find(run.summary.phases, name, &Phase::name);
  return found == run.summary.phases.end() ? nullptr : &*found;
}

ComparedPhase compare_phase(std::span<const NamedRun> runs, const std::string& name) {
  ComparedPhase compared{.name = name};
  for (const std::string_view measure_name : kPhaseMeasures) {
    ComparedMeasure& row = compared.measures.emplace_back(ComparedMeasure{find_measure(measure_name)});
    for (const NamedRun& run : runs) {
      const Phase* const phase = find_phase(run, name);
      row.values.push_back(phase != nullptr ? take_measure(*row.measure, run.summary, *phase) : std::nullopt);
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

Comparison compare_runs(std::vector<NamedRun> runs) {
  Comparison comparison;
  for (const Measure& measure : kMeasures) {
    ComparedMeasure& row = comparison.measures.emplace_back(ComparedMeasure{&measure});
    for (const NamedRun& run : runs) row.values.push_back(take_measure(measure, run.summary));
  }
  const auto others = std::span(runs).subspan(1);
  for (const NamedRun& run : runs) {
    for (const Phase& phase : run.summary.phases) {
      const auto has_it = [&](const NamedRun& other) { return find_phase(other, phase.name) != nullptr; };
      if (has_it(runs.front()) && std::ranges::any_of(others, has_it)) {
        if (&run == &runs.front()) comparison.phases.push_back(compare_phase(runs, phase.name));
      } else if (std::ranges::count(comparison.unmatched_phases, phase.name) == 0) {
        comparison.unmatched_phases.push_back(phase.name);
      }
    }
  }
  comparison.runs = std::move(runs);
  return comparison;
}

}  // namespace gpuvane
