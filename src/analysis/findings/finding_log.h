#pragma once

#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/findings/finding.h"

namespace gpuvane {

// Collects findings in bounded memory, folding repeats so that a week's list is as readable as a minute's.
class FindingLog {
 public:
  void add(Finding finding);

  // The findings on the GPUs that `covers` accepts, most serious first. Those of `info` are in order of time.
  std::vector<Finding> list(const std::function<bool(int gpu)>& covers) const;

 private:
  using Group = std::vector<Finding>;

  std::map<std::tuple<FindingKind, int, int>, Group> groups_;
};

}  // namespace gpuvane
