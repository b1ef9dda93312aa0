#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/frame.h"

namespace gpuvane {

// The position of a frame within its run. A log may have no dates, or no times at all, but its frames are always
// numbered.
struct SamplePosition {
  std::uint64_t sample = 0;
  std::optional<Duration> elapsed;
  std::optional<WallTime> time;
  bool after_gap = false;  // an unusually long time passed since the frame before

  // For comparing with thresholds, never for showing. Without times it assumes one sample a second, as most loggers
  // take.
  Duration nominal_elapsed() const { return elapsed.value_or(static_cast<long>(sample) * 1s); }
};

// The stretch from one sample to a later one.
struct Span {
  SamplePosition start;
  SamplePosition end;

  std::uint64_t samples() const { return end.sample - start.sample; }
  std::optional<Duration> duration() const {
    return start.elapsed && end.elapsed ? std::optional(*end.elapsed - *start.elapsed) : std::nullopt;
  }
  Duration nominal_duration() const { return end.nominal_elapsed() - start.nominal_elapsed(); }
};

// Makes the span end now, and starts one if there is none.
inline void extend(std::optional<Span>& span, const SamplePosition& now) {
  if (!span) span = {now, now};
  span->end = now;
}

// Numbers the frames and notices gaps, as where a logger was stopped and started again.
class Timeline {
 public:
  Timeline() = default;
  // For frames whose interval is known in advance.
  explicit Timeline(Duration usual_step) : usual_step_(usual_step) {}

  // The longest time between two frames that is no gap. A usual step of 0 is one that is not known yet.
  static constexpr Duration longest_step(Duration usual_step) {
    return usual_step == 0s ? 1h : std::max<Duration>(5 * usual_step, 2s);
  }

  // The usual step is a moving average that a single gap hardly moves.
  static constexpr Duration usual_step_after(Duration step, Duration usual_step) {
    return usual_step == 0s ? step : (3 * usual_step + std::min(step, 2 * usual_step)) / 4;
  }

  const SamplePosition& advance(const Frame& frame) {
    const Duration step = frame.elapsed && now_.elapsed ? *frame.elapsed - *now_.elapsed : 0s;
    now_ = {samples_++, frame.elapsed, frame.time, step > longest_step(usual_step_)};
    // Steps of zero are left out: they come from timestamps that are coarser than the sampling.
    if (step > 0s) usual_step_ = usual_step_after(step, usual_step_);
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
