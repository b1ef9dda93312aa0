#pragma once

#include <atomic>

#include "base/time.h"

namespace gpuvane {

// The system's clock, except that it can leap ahead, so that a day of ticks takes a minute.
class SkippingClock final : public Clock {
 public:
  SteadyTime steady() const override { return system_clock().steady() + skipped_.load(); }
  WallTime wall() const override { return system_clock().wall() + skipped_.load(); }

  // A watch measures `elapsed` from a start that we are not told, so this lands just past its next tick.
  void skip_to_next_tick(Duration elapsed, Duration period) { skipped_ = skipped_.load() + period - elapsed % period; }

 private:
  std::atomic<Duration> skipped_{};
};

}  // namespace gpuvane
