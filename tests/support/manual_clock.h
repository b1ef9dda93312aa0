#pragma once

#include <atomic>

#include "base/time.h"

namespace gpuvane {

// A clock that moves only when a test calls advance(), so that no deadline passes by accident.
class ManualClock final : public Clock {
 public:
  SteadyTime steady() const override { return SteadyTime(1h + passed_.load()); }
  WallTime wall() const override { return WallTime(1000h + passed_.load()); }
  void advance(Duration step) { passed_ = passed_.load() + step; }

 private:
  std::atomic<Duration> passed_{};
};

}  // namespace gpuvane
