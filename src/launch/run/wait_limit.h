#pragma once

#include <algorithm>
#include <optional>

#include "launch/context.h"

namespace gpuvane {

// What a launcher says that it waited for, if the time ran out before it could read any card.
inline constexpr const char* kDriverStartUp = "the GPU driver to start";

// A launcher's --timeout, which runs from before the driver starts.
class WaitLimit {
 public:
  WaitLimit(std::optional<Duration> timeout, const LaunchContext& context)
      : timeout_(timeout), clock_(*context.clock), began_(clock_.steady()) {}

  // Whether to stop waiting for the driver to start. A timeout of 0 means "try once", which needs the driver, and any
  // other leaves a healthy driver the time that it usually takes.
  bool ends_start_up() const {
    constexpr Duration kUsualStartUp = 2s;
    return timeout_ > 0s && clock_.steady() - began_ >= std::max(*timeout_, kUsualStartUp);
  }

  std::optional<Duration> left() const {
    if (!timeout_) return std::nullopt;
    return std::max<Duration>(*timeout_ - (clock_.steady() - began_), 0s);
  }

 private:
  std::optional<Duration> timeout_;
  const Clock& clock_;
  SteadyTime began_;
};

}  // namespace gpuvane
