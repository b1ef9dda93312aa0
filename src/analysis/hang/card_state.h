#pragma once

#include <optional>

#include "analysis/stats/tally.h"
#include "model/metrics.h"

namespace gpuvane {

enum class CardState {
  working,  // also whenever it is not known
  idle,
  stuck,  // a kernel runs all the time but does nothing, as in a collective that waits for another rank
};

// Tells a card that is stuck from one that works, by the power and memory traffic that it had while it worked.
class CardStateMeter {
 public:
  // `may_lack_level` allows a card to be stuck that has never been seen working, which is a weaker sign.
  CardState add(const Metrics& metrics, bool may_lack_level);

  // Means over the samples in which it worked.
  std::optional<double> working_power_w() const { return power_w_.mean(); }
  std::optional<double> working_memory_busy_percent() const { return memory_busy_percent_.mean(); }

 private:
  bool is_far_below_level(const Metrics& metrics, bool may_lack_level) const;

  Tally power_w_;
  Tally memory_busy_percent_;
  static constexpr double kNoReading = -1;
  double previous_power_w_ = kNoReading;
  double previous_used_mib_ = kNoReading;
};

}  // namespace gpuvane
