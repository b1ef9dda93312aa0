#include "analysis/checks/measure.h"

#include <algorithm>

namespace gpuvane {
namespace {

template <typename OfGpu>
std::optional<double> combine(const Measure& measure, const Summary& run, OfGpu of_gpu) {
  Tally tally;
  double sum = 0;
  for (const GpuSummary* gpu : run.covered_gpus()) {
    const std::optional<double> value = of_gpu(*gpu);
    if (!value) return std::nullopt;
    tally.add(value);
    sum += *value;
  }
  if (measure.source == Measure::Source::energy) return tally.peak() ? std::optional(sum) : std::nullopt;
  return measure.source == Measure::Source::mean ? tally.mean() : tally.peak();
}

}  // namespace

const Measure* find_measure(std::string_view name) {
  const auto found = std::ranges::find(kMeasures, name, &Measure::name);
  return found == kMeasures.end() ? nullptr : &*found;
}

std::optional<double> take_measure(const Measure& measure, const GpuSummary& gpu) {
  if (measure.source == Measure::Source::energy && gpu.energy) return gpu.energy->joules;
  const auto stats = measure.is_per_gpu() ? gpu.stats(measure.field) : std::nullopt;
  if (!stats) return std::nullopt;
  return measure.source == Measure::Source::mean ? stats->mean : stats->max;
}

std::optional<double> take_measure(const Measure& measure, const Summary& run) {
  // A part of a sum says nothing about the whole.
  if (measure.source == Measure::Source::energy && run.unobserved_time()) return std::nullopt;
  if (measure.source != Measure::Source::duration) {
    return combine(measure, run, [&](const GpuSummary& gpu) { return take_measure(measure, gpu); });
  }
  if (run.end.exit && !run.end.is_excerpt) return to_seconds(run.end.exit->run_time);
  return run.duration ? std::optional(to_seconds(*run.duration)) : std::nullopt;
}

std::optional<double> take_measure(const Measure& measure, const Summary& run, const Phase& phase) {
  if (measure.source == Measure::Source::duration) return to_seconds(phase.duration);
  return combine(measure, run, [&](const GpuSummary& gpu) -> std::optional<double> {
    if (measure.source == Measure::Source::energy) return gpu.joules_in(phase);
    if (measure.field != Field::utilization_percent && measure.field != Field::memory_used_mib) return std::nullopt;
    const Usage usage = gpu.usage_in(phase);
    const Tally& tally = measure.field == Field::memory_used_mib ? usage.memory_mib : usage.utilization_percent;
    return measure.source == Measure::Source::mean ? tally.mean() : tally.peak();
  });
}

}  // namespace gpuvane
