#pragma once

#include <array>
#include <optional>
#include <span>

#include "model/frame.h"
#include "tui/model/trend.h"

namespace gpuvane::tui {

// A reading that is charted, with its history and its scale.
struct Gauge {
  explicit Gauge(Trend::Keep keep) : trend(keep) {}

  // `full` is the top of its scale, where that is known.
  void add(const TimeScale& time, std::optional<double> reading, std::optional<double> full);
  double ceiling() const { return full_scale.value_or(peak.value_or(0) * 1.1); }

  Trend trend;
  std::optional<double> latest;
  std::optional<double> peak;
  std::optional<double> full_scale;
};

// What is remembered of a GPU, or of the mean of all.
struct GpuTrack {
  // Given samples of several GPUs, it takes the mean of the known values.
  void add(const TimeScale& time, const SamplePosition& now, std::span<const DeviceSample> samples);

  Gauge utilization{Trend::Keep::mean};
  Gauge memory_mib{Trend::Keep::highest};
  Gauge power_w{Trend::Keep::mean};
  Gauge temperature_c{Trend::Keep::mean};
  std::optional<SamplePosition> last_answer;  // or the first sample, if it has never answered
};

}  // namespace gpuvane::tui
