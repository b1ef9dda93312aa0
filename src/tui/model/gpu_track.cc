#include "tui/model/gpu_track.h"

#include <algorithm>

#include "analysis/stats/tally.h"
#include "analysis/thresholds.h"

namespace gpuvane::tui {

void Gauge::add(const TimeScale& time, std::optional<double> reading, std::optional<double> full) {
  trend.add(time, reading);
  latest = reading;
  peak = std::max(peak, reading);
  if (full > 0) full_scale = full;
}

void GpuTrack::add(const TimeScale& time, const SamplePosition& now, std::span<const DeviceSample> samples) {
  const auto mean_of = [&](auto read) {
    Tally tally;
    for (const DeviceSample& sample : samples) tally.add(read(sample.metrics));
    return tally.mean();
  };
  const auto mean = [&](Field field) { return mean_of([&](const Metrics& metrics) { return metrics.number(field); }); };
  utilization.add(time, mean(Field::utilization_percent), 100);
  memory_mib.add(time, mean(Field::memory_used_mib), mean_of(capacity_mib));
  power_w.add(time, mean(Field::power_w), mean(Field::power_limit_w));
  temperature_c.add(time, mean(Field::temperature_c), 100);

  const auto has_answered = [](const DeviceSample& sample) { return sample.state != DeviceState::unresponsive; };
  if (!last_answer || std::ranges::any_of(samples, has_answered)) last_answer = now;
}

}  // namespace gpuvane::tui
