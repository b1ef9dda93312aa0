#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/checks/measure.h"
#include "analysis/groups/group_comparison.h"

namespace gpuvane {

struct NamedRun {
  std::string name;
  Summary summary;
};

struct ComparedRun : NamedRun {
  std::string flaw;  // why it failed or was only partly measured, if so; see run_flaws.h
};

// The values of one measure in all the runs. The first run is the baseline.
struct ComparedMeasure {
  const Measure* measure;
  Whose whose = Whose::card;  // the job's only if all runs have that, so that like is compared with like
  std::vector<std::optional<double>> values;

  std::optional<double> change(std::size_t run) const;
  std::optional<double> change_percent(std::size_t run) const;  // unknown if the baseline is zero
};

struct ComparedPhase {
  std::string name;
  std::vector<ComparedMeasure> measures;
};

struct Comparison {
  std::vector<ComparedRun> runs;
  std::vector<ComparedMeasure> measures;
  std::vector<ComparedPhase> phases;  // those that the baseline and another run both have
  std::vector<std::string> unmatched_phases;
  double margin_percent = kDefaultMarginPercent;  // a change of up to this much is left out of the answer

  // The name must be that of one of kMeasures.
  const ComparedMeasure& row(std::string_view name) const;
};

Comparison compare_runs(std::vector<ComparedRun> runs);

}  // namespace gpuvane
