#include "analysis/checks/run_flaws.h"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/thresholds.h"
#include "base/duration_text.h"

namespace gpuvane {
namespace {

// A run is partly measured if it lacks more than one part in this many.
constexpr int kPartsPerLacking = 10;

std::string partial_because(std::string_view reason) { return fmt::format("{}, so its figures are partial", reason); }

// This includes the time after --duration or --count had ended the sampling.
std::optional<Duration> unsampled_time(const Summary& run) {
  constexpr Duration kLeastUnsampled = 100ms;
  if (run.end.ends_with_command || !run.end.exit || !run.end.elapsed) return run.unobserved_time();
  const Duration missing = run.end.exit->run_time - *run.end.elapsed;
  return missing >= kLeastUnsampled ? std::optional(missing) : std::nullopt;
}

bool has_long_gap(const Summary& run) {
  constexpr Duration kShortestGap = 5s;
  constexpr double kUsualStepsPerGap = 5;
  if (!run.duration || run.samples < 3 || run.longest_step < kShortestGap) return false;
  const double usual_step_s = to_seconds(*run.duration - run.longest_step) / static_cast<double>(run.samples - 2);
  return run.longest_step > *run.duration / kPartsPerLacking &&
         to_seconds(run.longest_step) > kUsualStepsPerGap * usual_step_s;
}

std::string find_missing_readings(const Summary& run) {
  for (const GpuSummary* gpu : run.covered_gpus()) {
    std::uint64_t known = run.samples - std::min(gpu->unread_samples, run.samples);
    for (const Field field : {Field::utilization_percent, Field::memory_used_mib}) {
      if (const auto stats = gpu->stats(field)) known = std::min(known, stats->count);
    }
    // Some drivers give no utilization in the first sample.
    if (run.samples - known > std::max<std::uint64_t>(run.samples / kPartsPerLacking, 1))
      return fmt::format("GPU {} has readings in only {} of its {} samples", gpu->device.index, known, run.samples);
  }
  const auto lost = std::ranges::find(run.findings, FindingKind::device_lost, &Finding::kind);
  return lost != run.findings.end() && lost->gpu ? fmt::format("GPU {} was lost", *lost->gpu) : "";
}

bool computed_beside(const GpuSummary& gpu) {
  // This is a mean over the whole run, for a part of which the neighbour may have been idle.
  return gpu.by_others.utilization_percent.mean() >= kWorkingPercent / 2;
}

}  // namespace

std::string find_flaw(const Summary& run, const std::optional<CommandExit>& exit) {
  if (run.end.job.was_ended_as_hung) return "its command hung, and was ended";
  if (exit && exit->status != 0) return fmt::format("its command failed with status {}", exit->status);
  if (!exit && !run.start.command.empty()) return partial_because("its command had not ended when monitoring did");
  if (const auto missing = unsampled_time(run))
    return partial_because(fmt::format("its command ran for {} without being sampled", format_duration(*missing)));
  if (has_long_gap(run)) return partial_because("it has no sample for " + format_duration(run.longest_step));
  const std::string missing = find_missing_readings(run);
  return missing.empty() ? "" : partial_because(missing);
}

Duration shortest_run_for(const Measure& measure) {
  // Drivers average utilization and power over a second. Some cards sense power for only a quarter of the time, so it
  // takes 5 s for its error to even out (arXiv 2312.02741).
  if (measure.source == Measure::Source::energy) return 5s;
  return measure.is_per_gpu() && measure.unit != "MiB" ? 2s : 0s;
}

bool is_too_short_for(const Measure& measure, const Summary& run) {
  // The first sample is from before the command.
  constexpr std::uint64_t kFewestSamples = 3;
  if (measure.source == Measure::Source::duration) return false;
  const std::optional<double> seconds = take_measure(*find_measure("duration"), run);
  if (seconds && *seconds < to_seconds(shortest_run_for(measure))) return true;
  return measure.source != Measure::Source::energy && run.samples < kFewestSamples;
}

bool is_spoilt_by_neighbour(const Measure& measure, Whose whose, const Summary& run) {
  if (measure.unit == "MiB" && (whose == Whose::job || !measure.is_per_gpu())) return false;
  return std::ranges::any_of(run.covered_gpus(), [&](const GpuSummary* gpu) {
    const bool had_neighbour = std::ranges::any_of(run.findings, [&](const Finding& finding) {
      return finding.kind == FindingKind::neighbour && finding.gpu == gpu->device.index;
    });
    return had_neighbour && (measure.unit == "MiB" || computed_beside(*gpu));
  });
}

}  // namespace gpuvane
