#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/findings/finding.h"

namespace gpuvane {

// Collects findings in bounded memory, folding repeats so that a week's list is as readable as a minute's.
class FindingLog {
 public:
  void add(Finding finding);

  // The findings in the scopes that `covers` accepts, most serious first. Those of `info` are in order of time. A
  // finding on a card is left out if it only repeats one on an instance, whether or not that instance is covered.
  std::vector<Finding> list(const std::function<bool(const Scope&)>& covers) const;

 private:
  using Group = std::vector<Finding>;
  using GroupKey =
      std::tuple<FindingKind, std::optional<int>, std::optional<int>, int>;  // kind, GPU, instance and subject

  bool is_symptom(const Finding& finding) const;
  bool repeats_any_instance_finding(const Finding& finding) const;

  std::map<GroupKey, Group> groups_;
};

}  // namespace gpuvane
