#pragma once

#include <optional>

#include "analysis/sample_position.h"
#include "model/frame.h"

namespace gpuvane {

// Follows the memory and load of a card that no listed process explains, which are those of processes in other
// containers, or of other users where the driver hides them. The card and its processes are read at different times and
// over different windows, so only a difference that lasts counts.
class UnlistedUse {
 public:
  void add(const SamplePosition& now, const DeviceSample& sample);

  // As of the latest sample. Both are 0 unless there is good evidence.
  double memory_mib() const { return memory_mib_; }
  double utilization_percent() const { return utilization_percent_; }

 private:
  double last_difference_mib_ = 0;
  double lasting_difference_mib_ = 0;
  std::optional<SamplePosition> load_since_;
  double memory_mib_ = 0;
  double utilization_percent_ = 0;
};

}  // namespace gpuvane
