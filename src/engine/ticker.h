#pragma once

#include <cstdint>

#include "base/time.h"

namespace gpuvane {

// Schedules ticks at start + n × period, however long the work of each takes. Ticks whose time has passed are counted
// as missed, and are not taken late.
class Ticker {
 public:
  Ticker(SteadyTime start, Duration period) : next_(start + period), period_(period) {}

  SteadyTime next() const { return next_; }
  std::uint64_t missed() const { return missed_; }

  // Takes the latest tick that is due. `now` must not be before next().
  void take(SteadyTime now) {
    const auto skipped = (now - next_) / period_;
    missed_ += skipped;
    next_ += (skipped + 1) * period_;
  }

  // Counts the ticks before `time` as missed.
  void skip_until(SteadyTime time) {
    for (; next_ < time; next_ += period_) ++missed_;
  }

  // Counts the tick just taken as missed.
  void forfeit() { ++missed_; }

 private:
  SteadyTime next_;
  Duration period_;
  std::uint64_t missed_ = 0;
};

}  // namespace gpuvane
