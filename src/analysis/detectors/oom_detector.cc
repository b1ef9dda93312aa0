#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/thresholds.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// The allocation that fails never shows in a sample, so a command that dies is suspected at less than kNearlyFull.
constexpr double kSuspectAtDeath = 0.9;
constexpr Duration kLastSeconds = 10s;

// A full card counts as full until its use falls below this, so that the finding does not flicker at kNearlyFull.
constexpr double kNoLongerFull = 0.93;

constexpr std::string_view kOomAdvice =
    "Use a smaller batch, activation checkpointing or lower precision. If the framework reserves memory "
    "in advance, as vLLM and JAX do, a full card may be by design.";

// A command that was interrupted or told to stop did not die of lack of memory.
bool has_died(const CommandExit& exit) {
  const int signal = exit.status - 128;
  return exit.status != 0 && signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGPIPE;
}

// Finds where a card or instance is nearly full, which process held the most, and whether the command died of it.
class OomDetector final : public DetectorBase<OomDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // The highest use of memory in some samples, and the process that held the most at that time.
  struct Peak {
    SamplePosition at;
    double mib = 0;
    std::optional<ProcessRef> holder;
    double held_mib = 0;

    void raise(const Observation& seen);
  };

  std::vector<Peak> last_seconds(Duration run_time) const;
  std::optional<Finding> explain_death(const CommandExit& exit) const;
  Finding finding_at(const Peak& peak) const;

  double total_mib_ = 0;
  double latest_mib_ = 0;
  Streak full_;
  Peak peak_;
  std::optional<Span> nearly_full_;  // from the first sample at kNearlyFull to the last
  std::uint64_t nearly_full_samples_ = 0;
  std::array<Peak, 10> recent_;  // a ring with the peak of each second, or of each sample if those are further apart
  std::uint64_t seconds_ = 0;    // how many entries have been begun in `recent_`
  Duration next_second_{};
};

void OomDetector::Peak::raise(const Observation& seen) {
  if (*seen.used_mib <= mib) return;
  at = seen.now;
  mib = *seen.used_mib;
  holder.reset();
  held_mib = 0;
  for (const Process& process : seen.processes) {
    if (process.metrics.number(Field::memory_used_mib) <= held_mib) continue;
    holder = refer_to(process);
    held_mib = *process.metrics.number(Field::memory_used_mib);
  }
}

void OomDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const SamplePosition& now = seen.now;
  total_mib_ = seen.total_mib.value_or(total_mib_);
  if (!seen.used_mib || total_mib_ <= 0) return full_.add(now, /*holds=*/false);

  latest_mib_ = *seen.used_mib;
  full_.add(now, latest_mib_ >= (full_.holds() ? kNoLongerFull : kNearlyFull) * total_mib_);
  if (latest_mib_ >= kNearlyFull * total_mib_) {
    peak_.raise(seen);
    extend(nearly_full_, now);
    ++nearly_full_samples_;
  }
  if (seconds_ == 0 || now.nominal_elapsed() >= next_second_) {
    // This is a little under a second, so that jitter cannot put two samples of a 1 s interval into one entry.
    next_second_ = std::chrono::round<std::chrono::seconds>(now.nominal_elapsed()) + 950ms;
    recent_[seconds_++ % recent_.size()].mib = -1;
  }
  recent_[(seconds_ - 1) % recent_.size()].raise(seen);
}

void OomDetector::report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const {
  if (!full_.is_settled()) return;
  Finding& finding = present.emplace_back(finding_at({.mib = latest_mib_}));
  finding.span = full_.span();
  finding.brief = fmt::format("memory is {} full", describe_share(latest_mib_ / total_mib_));
  finding.evidence = "The next large allocation may fail.";
}

void OomDetector::finish(const FinishedRun& run, Conclusions& conclusions) {
  const std::optional<CommandExit>& exit = run.summary.end.exit;
  if (auto death = exit && has_died(*exit) ? explain_death(*exit) : std::nullopt)
    return conclusions.findings.push_back(std::move(*death));
  if (!nearly_full_) return;
  Finding finding = finding_at(peak_);
  finding.span = *nearly_full_;
  finding.evidence += fmt::format(" It was at least {} full in {}.", describe_share(kNearlyFull),
                                  count_of(nearly_full_samples_, "sample"));
  conclusions.findings.push_back(std::move(finding));
}

// The peaks just before the command ended, oldest first. There are none if sampling stopped well before that.
std::vector<OomDetector::Peak> OomDetector::last_seconds(Duration run_time) const {
  std::vector<Peak> peaks;
  for (std::uint64_t i = seconds_ - std::min<std::uint64_t>(seconds_, recent_.size()); i < seconds_; ++i) {
    peaks.push_back(recent_[i % recent_.size()]);
  }
  const Duration step = peaks.size() < 2 ? 0s : Span{peaks[0].at, peaks[1].at}.nominal_duration();
  const Duration earliest = run_time - std::max(kLastSeconds, 2 * step);
  std::erase_if(peaks, [&](const Peak& peak) { return peak.at.nominal_elapsed() < earliest; });
  return peaks;
}

std::optional<Finding> OomDetector::explain_death(const CommandExit& exit) const {
  const std::vector<Peak> peaks = last_seconds(exit.run_time);
  if (peaks.empty()) return std::nullopt;
  const Peak& highest = *std::ranges::max_element(peaks, {}, &Peak::mib);
  if (highest.mib < kSuspectAtDeath * total_mib_) return std::nullopt;

  Finding finding = finding_at(highest);
  finding.severity = Severity::critical;
  finding.span = {highest.at, peaks.back().at};
  finding.message += fmt::format(", just before the command died with status {}", exit.status);
  finding.evidence +=
      fmt::format(" The command probably ran out of memory. In its last seconds the {} held", scope().noun());
  for (const Peak& peak : peaks) finding.evidence += (&peak == peaks.data() ? " " : ", ") + format_number(peak.mib, 0);
  finding.evidence += " MiB.";
  finding.figures.push_back({"exit_status", exit.status});
  finding.explains_exit = true;
  return finding;
}

Finding OomDetector::finding_at(const Peak& peak) const {
  Finding finding{
      .kind = FindingKind::near_oom,
      .severity = Severity::warning,
      .message = fmt::format("{} was nearly out of memory: {} of {}", scope().name(), format_number(peak.mib, 0),
                             describe_mib(total_mib_)),
      .evidence = fmt::format("At the peak the {} was {} full.", scope().noun(), describe_share(peak.mib / total_mib_)),
      .advice = std::string(kOomAdvice),
      .figures = {{"peak_mib", peak.mib}, {"total_mib", total_mib_}},
      .process = peak.holder};
  if (peak.holder) {
    finding.evidence +=
        fmt::format(" The most, {}, was held by {}.", describe_mib(peak.held_mib), describe_process(*peak.holder));
  }
  return finding;
}

}  // namespace

std::unique_ptr<Detector> make_oom_detector(const Scope& scope) { return std::make_unique<OomDetector>(scope); }

}  // namespace gpuvane
