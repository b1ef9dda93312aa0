#include "analysis/detectors/oom_detector.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "analysis/thresholds.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// The allocation that fails is never seen, so a death needs less than kNearlyFull to be suspect.
constexpr double kSuspectAtDeath = 0.9;
constexpr Duration kLastSeconds = 10s;

bool has_died(const CommandExit& exit) {
  const int signal = exit.status - 128;
  return exit.status != 0 && signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGPIPE;
}

}  // namespace

void OomDetector::Peak::raise(const SamplePosition& now, double used_mib, const std::vector<Process>& processes) {
  if (used_mib <= mib) return;
  at = now;
  mib = used_mib;
  holder.reset();
  held_mib = 0;
  for (const Process& process : processes) {
    if (process.metrics.number(Field::memory_used_mib) <= held_mib) continue;
    holder = {process.pid, process.identity};
    held_mib = *process.metrics.number(Field::memory_used_mib);
  }
}

void OomDetector::add(const SamplePosition& now, const DeviceSample& sample) {
  auto used = sample.metrics.number(Field::memory_used_mib);
  total_mib_ = capacity_mib(sample.metrics).value_or(total_mib_);
  if (!used || total_mib_ <= 0) return;

  if (*used >= kNearlyFull * total_mib_) {
    peak_.raise(now, *used, sample.processes);
    extend(nearly_full_, now);
    ++nearly_full_samples_;
  }
  if (seconds_ == 0 || now.nominal_elapsed() >= next_second_) {
    next_second_ = std::chrono::round<std::chrono::seconds>(now.nominal_elapsed()) + 950ms;  // less a tick's jitter
    recent_[seconds_++ % recent_.size()].mib = -1;
  }
  recent_[(seconds_ - 1) % recent_.size()].raise(now, *used, sample.processes);
}

void OomDetector::finish(const std::optional<CommandExit>& exit) {
  if (exit && has_died(*exit) && report_death(*exit)) return;
  if (!nearly_full_) return;
  Finding finding = finding_at(peak_);
  finding.span = *nearly_full_;
  finding.evidence += fmt::format(" It was at least {} full in {}.", describe_share(kNearlyFull),
                                  count_of(nearly_full_samples_, "sample"));
  log_.add(std::move(finding));
}

// Oldest first. Empty if sampling stopped before the command did.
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

bool OomDetector::report_death(const CommandExit& exit) {
  const std::vector<Peak> peaks = last_seconds(exit.run_time);
  if (peaks.empty()) return false;
  const Peak& highest = *std::ranges::max_element(peaks, {}, &Peak::mib);
  if (highest.mib < kSuspectAtDeath * total_mib_) return false;

  Finding finding = finding_at(highest);
  finding.severity = Severity::critical;
  finding.span = {highest.at, peaks.back().at};
  finding.message += fmt::format(", just before the command died with status {}", exit.status);
  finding.evidence += " The command probably ran out of memory. In its last seconds the card held";
  for (const Peak& peak : peaks) finding.evidence += (&peak == peaks.data() ? " " : ", ") + format_number(peak.mib, 0);
  finding.evidence += " MiB.";
  finding.figures.push_back({"exit_status", exit.status});
  log_.add(std::move(finding));
  return true;
}

Finding OomDetector::finding_at(const Peak& peak) const {
  Finding finding{
      .kind = FindingKind::near_oom,
      .severity = Severity::warning,
      .gpu = gpu_,
      .message = fmt::format("GPU {} was nearly out of memory: {} of {}", gpu_, format_number(peak.mib, 0),
                             describe_mib(total_mib_)),
      .evidence = fmt::format("At the peak the card was {} full.", describe_share(peak.mib / total_mib_)),
      .advice =
          "Use a smaller batch, activation checkpointing or lower precision. If the framework reserves memory "
          "in advance, as vLLM and JAX do, a full card may be by design.",
      .figures = {{"peak_mib", peak.mib}, {"total_mib", total_mib_}},
      .process = peak.holder};
  if (peak.holder) {
    finding.evidence +=
        fmt::format(" The most, {}, was held by {}.", describe_mib(peak.held_mib), describe_process(*peak.holder));
  }
  return finding;
}

}  // namespace gpuvane
