#include "analysis/checks/measure.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

template <typename OfGpu>
std::optional<double> combine(const Measure& measure, const Summary& run, OfGpu of_gpu) {
  std::vector<std::optional<double>> values;
  for (const GpuSummary* gpu : run.covered_gpus()) values.push_back(of_gpu(*gpu));
  return combine_values(measure, values);
}

// Gives null for a measure that is of neither memory nor utilization.
const Tally* tally_of(const Measure& measure, const Usage& usage) {
  if (!measure.is_per_gpu()) return nullptr;
  if (measure.field == Field::memory_used_mib) return &usage.memory_mib;
  return measure.field == Field::utilization_percent ? &usage.utilization_percent : nullptr;
}

std::optional<double> measure_usage(const Measure& measure, const Usage& usage) {
  const Tally* const tally = tally_of(measure, usage);
  if (tally == nullptr) return std::nullopt;
  return measure.source == Measure::Source::mean ? tally->mean() : tally->peak();
}

// A sum over no processes is 0, so the job's tally has readings even where the driver gives none for a process. Those
// of its processes therefore decide.
bool has_own_on_gpu(const Measure& measure, const GpuSummary& gpu) {
  // The utilization of processes is read once a second, so a shorter job's work can fall between two readings.
  constexpr Duration kShortestSurelyRead = 2s;
  const Tally* const sum = tally_of(measure, gpu.by_command);
  if (sum == nullptr || gpu.command_use != CommandUse::used || 2 * sum->count() < gpu.samples) return false;
  if (sum->peak() == 0 && gpu.command_seen->nominal_duration() < kShortestSurelyRead) return false;
  std::uint64_t known = 0;
  std::uint64_t seen = 0;
  for (const ProcessUse& use : gpu.processes) {
    if (!is_of_command(use.identity)) continue;
    known += tally_of(measure, use.usage)->count();
    seen += use.seen.end.sample - use.seen.start.sample + 1;
  }
  return known > 0 && 2 * known >= seen;
}

// The utilization of a process is read less often than the card's, and over a shorter time, so by chance it can come
// out higher than it could have been.
std::optional<double> measure_own(const Measure& measure, const GpuSummary& gpu) {
  if (!has_own_on_gpu(measure, gpu)) return std::nullopt;
  const auto own = measure_usage(measure, gpu.by_command);
  if (!own || measure.field != Field::utilization_percent) return own;
  return std::min(*own, take_measure(measure, gpu, Whose::card).value_or(*own));
}

// The proportional sum is read seldom, and the resident size of each process in every sample. Whole MiB keep a
// few pages of a tiny job from counting as a change.
std::optional<double> peak_host_mib(const Summary& run) {
  if (!run.job) return std::nullopt;
  const auto mib =
      std::max(run.job->metrics.number(Field::proportional_mib), run.job->use[Field::resident_mib].number());
  return mib ? std::optional(std::ceil(*mib)) : std::nullopt;
}

}  // namespace

const Measure* find_measure(std::string_view name) {
  const auto found = std::ranges::find(kMeasures, name, &Measure::name);
  return found == kMeasures.end() ? nullptr : &*found;
}

std::string_view whose_name(Whose whose) { return whose == Whose::job ? "job" : "card"; }

bool has_jobs_own(const Measure& measure, const Summary& run) {
  const auto gpus = run.covered_gpus();
  return !gpus.empty() &&
         std::ranges::all_of(gpus, [&](const GpuSummary* gpu) { return has_own_on_gpu(measure, *gpu); });
}

std::optional<double> combine_values(const Measure& measure, std::span<const std::optional<double>> values) {
  Tally tally;
  double sum = 0;
  for (const std::optional<double> value : values) {
    if (!value) return std::nullopt;
    tally.add(value);
    sum += *value;
  }
  if (measure.source == Measure::Source::energy) return tally.peak() ? std::optional(sum) : std::nullopt;
  return measure.source == Measure::Source::mean ? tally.mean() : tally.peak();
}

std::optional<double> take_measure(const Measure& measure, const GpuSummary& gpu, Whose whose) {
  if (whose == Whose::job) return measure_own(measure, gpu);
  if (measure.source == Measure::Source::energy && gpu.energy) return gpu.energy->joules;
  const auto stats = measure.is_per_gpu() ? gpu.stats(measure.field) : std::nullopt;
  if (!stats) return std::nullopt;
  return measure.source == Measure::Source::mean ? stats->mean : stats->max;
}

std::optional<double> take_measure(const Measure& measure, const Summary& run, Whose whose) {
  if (measure.source == Measure::Source::host_memory) return peak_host_mib(run);
  // A part of a sum says nothing about the whole.
  if (measure.source == Measure::Source::energy && run.unobserved_time()) return std::nullopt;
  if (measure.source != Measure::Source::duration) {
    return combine(measure, run, [&](const GpuSummary& gpu) { return take_measure(measure, gpu, whose); });
  }
  if (run.end.exit && !run.end.is_excerpt) return to_seconds(run.end.exit->run_time);
  return run.duration ? std::optional(to_seconds(*run.duration)) : std::nullopt;
}

std::optional<double> take_measure(const Measure& measure, const Summary& run, const Phase& phase, Whose whose) {
  if (measure.source == Measure::Source::duration) return to_seconds(phase.duration);
  return combine(measure, run, [&](const GpuSummary& gpu) -> std::optional<double> {
    if (measure.source == Measure::Source::energy) return gpu.joules_in(phase);
    const auto found = phase.gpus.find(gpu.device.index);
    if (found == phase.gpus.end()) return std::nullopt;
    return measure_usage(measure, whose == Whose::job ? found->second.by_command : found->second.usage);
  });
}

}  // namespace gpuvane
