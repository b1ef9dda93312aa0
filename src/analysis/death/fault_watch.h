#pragma once

#include <optional>
#include <vector>

#include "analysis/death/job_failure.h"

namespace gpuvane {

// Follows the Xid errors and the losses of every card, to tell whether a job died of one.
class FaultWatch {
 public:
  void add(const SamplePosition& now, const DeviceSample& sample);

  // A fault that the driver reported on one of the job's cards, or else one that its last error names.
  std::optional<Finding> blame_fault(const JobFailure& failure) const;

 private:
  struct Card {
    std::optional<Finding> xid;  // the first of the last burst that can end a job
    bool was_reachable = false;
    std::optional<Duration> lost_at;
  };

  std::vector<Card> cards_;  // by index
};

}  // namespace gpuvane
