#include "analysis/summary.h"

#include <algorithm>

#include "base/enum_names.h"

namespace gpuvane {
namespace {

std::optional<Stats> known_stats(const GaugeSummaries& gauges, Field field) {
  const auto found = gauges.find(field);
  return found != gauges.end() && found->second.stats.count > 0 ? std::optional(found->second.stats) : std::nullopt;
}

}  // namespace

std::string_view verdict_name(LeakVerdict verdict) {
  return EnumNames<LeakVerdict, 5>{{"leak", "none", "hidden", "too_short", "unknown"}}.name(verdict);
}

std::optional<Stats> InstanceSummary::stats(Field field) const { return known_stats(gauges, field); }

Usage GpuSummary::usage_in(const Phase& phase) const {
  const auto found = phase.gpus.find(device.index);
  return found != phase.gpus.end() ? found->second.usage : Usage();
}

std::optional<double> GpuSummary::joules_in(const Phase& phase) const {
  const auto found = phase.gpus.find(device.index);
  return energy && found != phase.gpus.end() ? std::optional(found->second.energy.by(energy->method)) : std::nullopt;
}

bool GpuSummary::is_energy_estimated(const Phase& phase) const {
  // NVIDIA's counter moves every 100 ms, and its power is the mean of a second.
  constexpr Duration kShortestCountedPhase = 1s;
  constexpr Duration kShortestIntegratedPhase = 5s;
  constexpr double kMostSharedByTime = 0.1;
  const auto joules = joules_in(phase);
  if (!joules) return false;
  const Duration shortest =
      energy->method == Energy::Method::counter ? kShortestCountedPhase : kShortestIntegratedPhase;
  return phase.duration < shortest * phase.times ||
         phase.gpus.at(device.index).shared_by_time.by(energy->method) > kMostSharedByTime * *joules;
}

std::optional<Duration> Summary::unobserved_time() const {
  constexpr Duration kLeastUnobserved = 500ms;
  constexpr int kRunTimePerUnobserved = 100;
  if (!end.ends_with_command || !end.exit || !end.elapsed || end.is_excerpt) return std::nullopt;
  const Duration missing = end.exit->run_time - *end.elapsed;
  if (missing < std::max(kLeastUnobserved, end.exit->run_time / kRunTimePerUnobserved)) return std::nullopt;
  return missing;
}

std::optional<Stats> GpuSummary::stats(Field field) const { return known_stats(gauges, field); }

void Gaps::add(const Span& gap) {
  if (count++ == 0 || gap.nominal_duration() > longest.nominal_duration()) longest = gap;
  total += gap.nominal_duration();
  if (listed.size() < kMostListed) listed.push_back(gap);
}

std::vector<int> Summary::gpu_indices() const {
  std::vector<int> indices;
  indices.reserve(gpus.size());
  for (const GpuSummary& gpu : gpus) indices.push_back(gpu.device.index);
  return indices;
}

std::vector<const GpuSummary*> Summary::covered_gpus() const {
  std::vector<const GpuSummary*> covered;
  for (const GpuSummary& gpu : gpus) {
    if (gpu.command_use != CommandUse::unused) covered.push_back(&gpu);
  }
  return covered;
}

bool Summary::covers(const Scope& scope) const {
  const auto gpu = std::ranges::find(gpus, scope.gpu, [](const GpuSummary& each) { return each.device.index; });
  if (gpu == gpus.end() || gpu->command_use == CommandUse::unused) return false;
  if (!scope.instance) return true;
  const auto instance = std::ranges::find(gpu->instances, *scope.instance, &InstanceSummary::identity);
  return instance != gpu->instances.end() && instance->is_covered();
}

}  // namespace gpuvane
