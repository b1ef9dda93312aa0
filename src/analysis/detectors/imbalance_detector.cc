#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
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

double percent_of(const GpuSummary& gpu) { return *gpu.active_load.usage.utilization_percent.mean(); }

// A card on which others also worked is left out, because their work would be taken for the command's.
bool can_be_compared(const GpuSummary& gpu) {
  const bool is_shared =
      gpu.command_use == CommandUse::used && gpu.by_others.utilization_percent.mean() >= kWorkingPercent;
  return gpu.active_load.usage.utilization_percent.count() >= kFewestSamplesToCompare &&
         gpu.active_load.span->nominal_duration() >= kShortestJob && gpu.command_use != CommandUse::unused &&
         !is_shared;
}

// Two jobs ran together if their times overlap for four fifths of the time in which either ran.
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

enum class SameJob { no, likely, certain };

SameJob ran_same_job(const GpuSummary& one, const GpuSummary& other) {
  if (!ran_together(*one.active_load.span, *other.active_load.span)) return SameJob::no;
  if (one.command_use == CommandUse::used || other.command_use == CommandUse::used) {
    return one.command_use == other.command_use ? SameJob::certain : SameJob::no;
  }
  if (!one.processes.empty() && !other.processes.empty() &&
      (one.processes[0].identity || other.processes[0].identity)) {
    return are_workers_of_one_job(one.processes[0], other.processes[0]) ? SameJob::certain : SameJob::no;
  }
  const auto one_mib = one.active_load.usage.memory_mib.mean();
  const auto other_mib = other.active_load.usage.memory_mib.mean();
  // Without processes, similar use of memory suggests one job. Without memory either, both cards must have worked,
  // since an idle one may simply be free.
  const bool are_alike = one_mib && other_mib ? std::min(*one_mib, *other_mib) >= 0.75 * std::max(*one_mib, *other_mib)
                                              : std::min(percent_of(one), percent_of(other)) >= kWorkingPercent;
  return are_alike ? SameJob::likely : SameJob::no;
}

std::optional<Finding> compare_with_peers(const GpuSummary& gpu, std::span<const GpuSummary> all) {
  const double percent = percent_of(gpu);
  std::vector<int> ahead;
  std::vector<double> their_percents;
  bool is_certain = true;
  for (const GpuSummary& peer : all) {
    if (!can_be_compared(peer)) continue;
    if (percent_of(peer) < kBusyPeerPercent || percent > kLaggingShare * percent_of(peer)) continue;
    const SameJob same_job = ran_same_job(gpu, peer);
    if (same_job == SameJob::no) continue;
    is_certain &= same_job == SameJob::certain;
    ahead.push_back(peer.device.index);
    their_percents.push_back(percent_of(peer));
  }
  if (ahead.empty()) return std::nullopt;

  const double their_percent = median(std::move(their_percents));
  const int index = gpu.device.index;
  const bool is_idle = percent < kIdlePercent;
  return Finding{
      .kind = FindingKind::imbalance,
      .severity = Severity::warning,
      .span = *gpu.active_load.span,
      .message =
          fmt::format("GPU {} {}: {}% utilization against {}% on GPU{} {}", index,
                      is_idle ? "sat idle while its job ran" : "lagged behind its job", format_number(percent, 0),
                      format_number(their_percent, 0), ahead.size() == 1 ? "" : "s", format_indices(ahead)),
      .evidence =
          fmt::format("These are averages over {}. {}", describe_length(*gpu.active_load.span),
                      is_certain ? "One command ran on these cards."
                                 : "The cards were in like use at the same time, so they probably ran one job."),
      .advice = is_idle ? "Check that every rank picks its own device and gets work, or give the job fewer GPUs."
                        : "Check that data and layers are split evenly, and that this rank's loader keeps up: the "
                          "others may only be spinning while they wait for it.",
      .figures = {{"mean_utilization_percent", percent}, {"peer_utilization_percent", their_percent}}};
}

// Finds whether a GPU did much less than the others of its job. The summary has each card's load, so this detector
// needs no samples of its own.
class ImbalanceDetector final : public DetectorBase<ImbalanceDetector> {
 public:
  using DetectorBase::DetectorBase;

  void finish(const FinishedRun& run, Conclusions& conclusions) override {
    if (!can_be_compared(run.gpu)) return;
    if (auto finding = compare_with_peers(run.gpu, run.summary.gpus))
      conclusions.findings.push_back(std::move(*finding));
  }
};

}  // namespace

std::unique_ptr<Detector> make_imbalance_detector(const Scope& scope) {
  return std::make_unique<ImbalanceDetector>(scope);
}

}  // namespace gpuvane
