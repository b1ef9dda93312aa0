#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/frame.h"

namespace gpuvane {

// Where in a run a frame stands. A log may have no dates, or no times at all, but it always has an order.
struct SamplePosition {
  std::uint64_t sample = 0;
  std::optional<Duration> elapsed;
  std::optional<WallTime> time;
  bool after_gap = false;  // nothing is known about the unusually long time before it

  // For thresholds only: without times it assumes a sample a second, which is what most loops take.
  Duration nominal_elapsed() const { return elapsed.value_or(static_cast<long>(sample) * 1s); }
};

// The stretch from one moment to a later one.
struct Span {
  SamplePosition start;
  SamplePosition end;

  std::uint64_t samples() const { return end.sample - start.sample; }
  std::optional<Duration> duration() const {
    return start.elapsed && end.elapsed ? std::optional(*end.elapsed - *start.elapsed) : std::nullopt;
  }
  Duration nominal_duration() const { return end.nominal_elapsed() - start.nominal_elapsed(); }
};

inline void extend(std::optional<Span>& span, const SamplePosition& now) {
  if (!span) span = {now, now};
  span->end = now;
}

// Numbers the frames and notices gaps, as where a logger was stopped and started again.
class Timeline {
 public:
  const SamplePosition& advance(const Frame& frame) {
    const Duration step = frame.elapsed && now_.elapsed ? *frame.elapsed - *now_.elapsed : 0s;
    now_ = {samples_++, frame.elapsed, frame.time, usual_step_ > 0s && step > std::max<Duration>(5 * usual_step_, 2s)};
    // Steps of zero come from times that are coarser than the sampling.
    if (step > 0s) usual_step_ = usual_step_ == 0s ? step : (3 * usual_step_ + std::min(step, 2 * usual_step_)) / 4;
    return now_;
  }

  const SamplePosition& now() const { return now_; }
  std::uint64_t samples() const { return samples_; }

 private:
  SamplePosition now_;
  std::uint64_t samples_ = 0;
  Duration usual_step_{};
};

}  // namespace gpuvane
