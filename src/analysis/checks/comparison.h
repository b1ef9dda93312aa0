#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/checks/measure.h"

namespace gpuvane {

struct NamedRun {
  std::string name;
  Summary summary;
};

// The values of one measure in all the runs. The first run is the baseline.
struct ComparedMeasure {
  const Measure* measure;
  std::vector<std::optional<double>> values;

  std::optional<double> change(std::size_t run) const;
  std::optional<double> change_percent(std::size_t run) const;  // unknown if the baseline is zero
};

struct ComparedPhase {
  std::string name;
  std::vector<ComparedMeasure> measures;
};

struct Comparison {
  std::vector<NamedRun> runs;
  std::vector<ComparedMeasure> measures;
  std::vector<ComparedPhase> phases;  // those that the baseline and another run both have
  std::vector<std::string> unmatched_phases;
};

Comparison compare_runs(std::vector<NamedRun> runs);

}  // namespace gpuvane
