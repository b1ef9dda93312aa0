#pragma once

#include <deque>
#include <span>
#include <vector>

#include "analysis/findings/finding_engine.h"

namespace gpuvane {

// Asks a FindingEngine after each frame what holds now, and notes which findings have arisen or ended. It has no rules
// of its own. Its memory is bounded, and it can be copied.
class LiveFindings {
 public:
  void add(const SamplePosition& now, const Frame& frame);

  // The findings that hold now, most serious first.
  std::span<const Finding> present() const { return present_; }

  // The last hundred findings that have ended, newest first, each as it was when it last held.
  const std::deque<Finding>& past() const { return past_; }

  // Whether one of the present findings arose with the latest frame.
  bool has_new_finding() const { return has_new_finding_; }

 private:
  FindingEngine engine_;
  std::vector<Finding> present_;
  std::deque<Finding> past_;
  bool has_new_finding_ = false;
};

}  // namespace gpuvane
