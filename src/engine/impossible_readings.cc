#include "engine/impossible_readings.h"

namespace gpuvane {
namespace {

// A card can pass its power limit for a moment, but not by this factor. Some laptops report 594 W while idle.
constexpr double kMostPowerPerLimit = 2;
constexpr double kMostUsedPerTotal = 1.05;  // the two may be rounded differently

void reject_out_of_bounds(Metrics& metrics) {
  for (const Field field : metrics.fields()) {
    const auto number = metrics.number(field);
    if (number && !is_possible(field, *number)) metrics.set(field, Value::unknown(Status::error));
  }
}

}  // namespace

void reject_impossible_readings(DeviceSample& sample, std::optional<double> power_limit_w) {
  Metrics& metrics = sample.metrics;
  reject_out_of_bounds(metrics);
  for (Instance& instance : sample.instances) reject_out_of_bounds(instance.metrics);
  for (Process& process : sample.processes) reject_out_of_bounds(process.metrics);

  // A sum over processes, which is `partial`, counts shared buffers twice and so can pass the total.
  const auto total = metrics.number(Field::memory_total_mib);
  const Value used = metrics[Field::memory_used_mib];
  if (total > 0 && used.status() == Status::ok && used.number() > kMostUsedPerTotal * *total)
    metrics.set(Field::memory_used_mib, Value::unknown(Status::error));

  const double limit = metrics.number(Field::power_limit_w).value_or(power_limit_w.value_or(0));
  if (limit > 0 && metrics.number(Field::power_w) > kMostPowerPerLimit * limit)
    metrics.set(Field::power_w, Value::unknown(Status::error));
}

}  // namespace gpuvane
