#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::uint64_t kFewestWorkingSamples = 3;
constexpr double kLeastTakenMib = 512;
constexpr double kMostForDesktopMib = 4096;

double peak_mib(const ProcessUse& use) { return use.usage.memory_mib.peak().value_or(0); }

bool is_unlisted(const ProcessUse& use) { return use.pid == 0; }

// If the command was seen in only a sample or two, it is enough that the other process computed in that many.
bool computed(const ProcessUse& use, const Span& command_seen) {
  return use.working_samples >= std::min(kFewestWorkingSamples, command_seen.samples() + 1);
}

// Memory that a process already held when monitoring began was not taken during the run.
bool took_memory(const ProcessUse& use) {
  // Unlisted use is not followed from the start, so only its growth counts.
  const double before_mib = use.seen.start.sample == 0 || is_unlisted(use) ? use.first_mib.value_or(peak_mib(use)) : 0;
  return peak_mib(use) - before_mib >= kLeastTakenMib;
}

std::string describe_use(const ProcessUse& use) {
  std::string text = fmt::format("It was there for {}.", describe_length(use.seen));
  if (use.usage.memory_mib.peak()) text += fmt::format(" It held up to {}.", describe_mib(peak_mib(use)));
  if (const auto percent = use.usage.utilization_percent.mean()) {
    text += fmt::format(" Its utilization averaged {}%.", format_number(*percent, 0));
  }
  return text;
}

std::optional<Finding> find_neighbour(const GpuSummary& gpu, const Span& command_seen) {
  const auto is_active = [&](const ProcessUse& use) { return computed(use, command_seen) || took_memory(use); };
  std::vector<ProcessUse> others = gpu.processes;
  if (gpu.unlisted) others.push_back(*gpu.unlisted);
  std::erase_if(others, [&](const ProcessUse& use) {
    const bool overlaps =
        use.seen.start.sample <= command_seen.end.sample && use.seen.end.sample >= command_seen.start.sample;
    return is_of_command(use.identity) || !overlaps || (!is_active(use) && peak_mib(use) < kMostForDesktopMib);
  });
  if (others.empty()) return std::nullopt;

  const ProcessUse& worst = *std::ranges::max_element(others, {}, [&](const ProcessUse& use) {
    return std::tuple(is_active(use), use.working_samples, peak_mib(use));
  });
  const auto process = is_unlisted(worst) ? std::nullopt : std::optional(ProcessRef{worst.pid, worst.identity});
  const std::string who =
      process ? describe_process(*process) : "a process that is hidden from here, as in another container";
  Finding finding{.kind = FindingKind::neighbour,
                  .severity = is_active(worst) ? Severity::warning : Severity::info,
                  .span = worst.seen,
                  .message = fmt::format("Someone else {} GPU {} during the command: {}",
                                         is_active(worst) ? "used" : "held memory on", gpu.device.index, who),
                  .evidence = describe_use(worst),
                  .advice =
                      "The card's figures include that use, and the command may have run slower for it. "
                      "Repeat a benchmark on a free card.",
                  .figures = {{"peak_mib", worst.usage.memory_mib.peak()},
                              {"mean_utilization_percent", worst.usage.utilization_percent.mean()}},
                  .process = process};
  if (others.size() > 1) finding.message += " and " + count_of(others.size() - 1, "other");
  return finding;
}

// Finds another process that used a GPU while the command was on it. Holding a little memory, as a desktop does, does
// not count as use. The summary has each process's totals, so this detector needs no samples of its own.
class NeighbourDetector final : public DetectorBase<NeighbourDetector> {
 public:
  using DetectorBase::DetectorBase;

  void finish(const FinishedRun& run, Conclusions& conclusions) override {
    if (run.use != CommandUse::used) return;
    if (auto finding = find_neighbour(run.gpu, *run.gpu.command_seen))
      conclusions.findings.push_back(std::move(*finding));
  }
};

}  // namespace

std::unique_ptr<Detector> make_neighbour_detector(const Scope& scope) {
  return std::make_unique<NeighbourDetector>(scope);
}

}  // namespace gpuvane
