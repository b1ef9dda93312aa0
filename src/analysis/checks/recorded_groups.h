#pragma once

// Groups of stored runs, judged by the same rules as the runs of `bench`. They were not made in rounds, so they are
// compared as independent samples, and a drift between the groups cannot be told from a change.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "analysis/checks/check.h"
#include "analysis/checks/comparison.h"
#include "analysis/groups/group_comparison.h"

namespace gpuvane {

struct NamedRuns {
  std::string name;  // may be empty
  std::vector<ComparedRun> runs;
};

struct RecordedGroups {
  Comparison all;                   // every run, group after group
  std::vector<std::size_t> firsts;  // where in `all` each group starts
  GroupComparison verdicts;

  std::span<const ComparedRun> runs_of(std::size_t group) const;

  // The position in `all` of the run that best stands for a group: one with a flaw, or else that of median duration.
  std::size_t telling_run(std::size_t group) const;

  // Whether all runs of some group are known to have begun after all those of the first, or before them.
  bool is_one_after_another() const;
};

// Besides the measures of `bench`, it judges those that `checks` name.
RecordedGroups compare_recorded_groups(std::vector<NamedRuns> named, double margin_percent,
                                       const std::vector<Check>& checks);

// Checks the groups after the first. A kind of finding, or a share of the card, is checked in each of their runs.
CheckOutcome check_recorded_groups(const std::vector<Check>& checks, const RecordedGroups& groups);

}  // namespace gpuvane
