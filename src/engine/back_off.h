#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "base/time.h"

namespace gpuvane {

// Keeps a watch out of a slow driver for two thirds of the time, because the jobs' own calls may be waiting behind
// ours.
class BackOff {
 public:
  static constexpr int kPeriodPerRound = 3;

  explicit BackOff(Duration period) : period_(period) {}

  // Takes how long the driver took to answer in one round.
  void add(Duration round) {
    std::shift_left(recent_rounds_.begin(), recent_rounds_.end(), 1);
    recent_rounds_.back() = round;
  }

  // The least time from one round's start to the next's, if that is longer than the period. It goes by the quickest of
  // the recent rounds, since any one can be held up by something else.
  std::optional<Duration> slowed_period() const {
    constexpr Duration kShortestSlowRound = 50ms;
    const Duration round = std::ranges::min(recent_rounds_);
    if (round < kShortestSlowRound || kPeriodPerRound * round <= period_) return std::nullopt;
    return kPeriodPerRound * round;
  }

 private:
  Duration period_;
  std::array<Duration, 3> recent_rounds_{};
};

}  // namespace gpuvane
