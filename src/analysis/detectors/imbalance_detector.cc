#include "analysis/detectors/imbalance.h"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/leak/levels.h"
#include "analysis/thresholds.h"
#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

constexpr std::uint64_t kFewestSamplesToCompare = 20;
constexpr Duration kShortestJob = 1s;
constexpr double kBusyPeerPercent = 50;
constexpr double kLaggingShare = 2.0 / 3;
constexpr double kIdlePercent = 5;

double percent_of(const EngagedGpu& gpu) { return *gpu.engagement.usage.utilization_percent.mean(); }

// A neighbour's work would pass for the command's.
bool can_be_compared(const EngagedGpu& gpu) {
  const bool is_shared =
      gpu.gpu->command_use == CommandUse::used && gpu.gpu->by_others.utilization_percent.mean() >= kWorkingPercent;
  return gpu.engagement.usage.utilization_percent.count() >= kFewestSamplesToCompare &&
         gpu.engagement.span->nominal_duration() >= kShortestJob && gpu.gpu->command_use != CommandUse::unused &&
         !is_shared;
}

bool ran_together(const Span& one, const Span& other) {
  const auto [first_start, last_start] = std::minmax(one.start.sample, other.start.sample);
  const auto [first_end, last_end] = std::minmax(one.end.sample, other.end.sample);
  return first_end > last_start && 5 * (first_end - last_start) >= 4 * (last_end - first_start);
}

// The workers of one job are one process, or one user's copies of one command.
bool are_workers_of_one_job(const ProcessUse& one, const ProcessUse& other) {
  return one.pid == other.pid || (one.identity && other.identity && one.identity->user == other.identity->user &&
                                  one.identity->command == other.identity->command);
}

enum class Kinship { none, likely, certain };

Kinship kinship(const EngagedGpu& one, const EngagedGpu& other) {
  if (!ran_together(*one.engagement.span, *other.engagement.span)) return Kinship::none;
  const GpuSummary& first = *one.gpu;
  const GpuSummary& second = *other.gpu;
  if (first.command_use == CommandUse::used || second.command_use == CommandUse::used) {
    return first.command_use == second.command_use ? Kinship::certain : Kinship::none;
  }
  if (!first.processes.empty() && !second.processes.empty() &&
      (first.processes[0].identity || second.processes[0].identity)) {
    return are_workers_of_one_job(first.processes[0], second.processes[0]) ? Kinship::certain : Kinship::none;
  }
  const auto one_mib = one.engagement.usage.memory_mib.mean();
  const auto other_mib = other.engagement.usage.memory_mib.mean();
  // With nothing but utilization, an idle card may simply be free.
  const bool are_alike = one_mib && other_mib ? std::min(*one_mib, *other_mib) >= 0.75 * std::max(*one_mib, *other_mib)
                                              : std::min(percent_of(one), percent_of(other)) >= kWorkingPercent;
  return are_alike ? Kinship::likely : Kinship::none;
}

std::optional<Finding> compare_with_peers(const EngagedGpu& gpu, std::span<const EngagedGpu> all) {
  const double percent = percent_of(gpu);
  std::vector<int> ahead;
  std::vector<double> their_percents;
  bool is_certain = true;
  for (const EngagedGpu& peer : all) {
    if (percent_of(peer) < kBusyPeerPercent || percent > kLaggingShare * percent_of(peer)) continue;
    const Kinship kin = kinship(gpu, peer);
    if (kin == Kinship::none) continue;
    is_certain &= kin == Kinship::certain;
    ahead.push_back(peer.gpu->device.index);
    their_percents.push_back(percent_of(peer));
  }
  if (ahead.empty()) return std::nullopt;

  const double their_percent = median(std::move(their_percents));
  const int index = gpu.gpu->device.index;
  const bool is_idle = percent < kIdlePercent;
  return Finding{
      .kind = FindingKind::imbalance,
      .severity = Severity::warning,
      .gpu = index,
      .span = *gpu.engagement.span,
      .message =
          fmt::format("GPU {} {}: {}% utilization against {}% on GPU{} {}", index,
                      is_idle ? "sat idle while its job ran" : "lagged behind its job", format_number(percent, 0),
                      format_number(their_percent, 0), ahead.size() == 1 ? "" : "s", format_indices(ahead)),
      .evidence =
          fmt::format("These are averages over {}. {}", describe_length(*gpu.engagement.span),
                      is_certain ? "One command ran on these cards."
                                 : "The cards were in like use at the same time, so they probably ran one job."),
      .advice = is_idle ? "Check that every rank picks its own device and gets work, or give the job fewer GPUs."
                        : "Check that data and layers are split evenly, and that this rank's loader keeps up: the "
                          "others may only be spinning while they wait for it.",
      .figures = {{"mean_utilization_percent", percent}, {"peer_utilization_percent", their_percent}}};
}

}  // namespace

void ActiveLoad::add(const SamplePosition& now, const Metrics& metrics) {
  extend(span, now);
  usage.utilization_percent.add(metrics.number(Field::utilization_percent));
  usage.memory_mib.add(metrics.number(Field::memory_used_mib));
}

std::vector<Finding> find_imbalance(std::span<const EngagedGpu> gpus) {
  std::vector<EngagedGpu> comparable;
  std::ranges::copy_if(gpus, std::back_inserter(comparable), can_be_compared);
  std::vector<Finding> findings;
  for (const EngagedGpu& gpu : comparable) {
    if (auto finding = compare_with_peers(gpu, comparable)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace gpuvane
