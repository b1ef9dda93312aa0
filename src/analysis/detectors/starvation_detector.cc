#include "analysis/detectors/starvation_detector.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr double kLeastBusyPercent = 40;
// Shares of the busy level. They are apart so that noise does not split a dip.
constexpr double kDipBegins = 0.6;
constexpr double kDipEnds = 0.75;

constexpr std::uint64_t kFewestRegularCycles = 4;
constexpr double kLeastLoss = 0.1;

constexpr double kSaturatedCpuPercent = 80;
constexpr double kHeavyIoWaitPercent = 10;

double ratio(double part, std::uint64_t whole) { return part / static_cast<double>(whole); }

}  // namespace

void StarvationDetector::Cycles::add(const Span& cycle, double lost) {
  ++count;
  samples += cycle.samples();
  time += cycle.nominal_duration();
  lost_samples += lost;
}

void StarvationDetector::add(const SamplePosition& now, const Metrics& metrics, const HostSample& host) {
  auto percent = metrics.number(Field::utilization_percent);
  const double mib = metrics.number(Field::memory_used_mib).value_or(rhythm_.busy_mib);
  // The pause between two jobs is no dip.
  if (now.after_gap || mib < rhythm_.busy_mib / 4) rhythm_ = {};
  if (!percent) return;

  double& level = rhythm_.busy_percent;
  if (*percent >= kDipEnds * level) {
    rhythm_.in_dip = false;
    rhythm_.busy_mib = mib;
    level = kDipEnds * *percent > level ? *percent : level + (*percent - level) / (*percent > level ? 8 : 32);
    if (!rhythm_.dip_start) return;
    busy_percent_.add(percent);
    cpu_when_busy_.add(host.metrics.number(Field::utilization_percent));
    return;
  }
  if (!rhythm_.in_dip && *percent < kDipBegins * level && level >= kLeastBusyPercent) begin_dip(now);
  if (!rhythm_.in_dip) return;
  rhythm_.lost_samples += 1 - *percent / level;
  cpu_in_dips_.add(host.metrics.number(Field::utilization_percent));
  io_wait_in_dips_.add(host.metrics.number(Field::io_wait_percent));
}

void StarvationDetector::begin_dip(const SamplePosition& now) {
  if (rhythm_.dip_start) {
    const Span cycle{*rhythm_.dip_start, now};
    const auto [shorter, longer] = std::minmax({cycle.samples(), rhythm_.last_cycle_samples});
    all_.add(cycle, rhythm_.lost_samples);
    if (longer - shorter <= std::max<std::uint64_t>(longer / 3, 1)) {
      regular_.add(cycle, rhythm_.lost_samples);
      span_ = {span_ ? span_->start : cycle.start, now};
    }
    rhythm_.last_cycle_samples = cycle.samples();
  }
  rhythm_.in_dip = true;
  rhythm_.dip_start = now;
  rhythm_.lost_samples = 0;
}

void StarvationDetector::finish() {
  // The first cycle has none before it to match.
  if (regular_.count < kFewestRegularCycles || 3 * regular_.count < 2 * (all_.count - 1)) return;
  const double loss = ratio(regular_.lost_samples, regular_.samples);
  // A short spell of dips in a long run costs little.
  const std::uint64_t working_samples = std::max(regular_.samples, busy_percent_.count());
  if (loss < kLeastLoss || ratio(regular_.lost_samples, working_samples) < kLeastLoss / 2) return;

  const Duration period = regular_.time / static_cast<long>(regular_.count);
  const bool is_timed = span_->duration().has_value();
  log_.add({.kind = FindingKind::starved,
            .severity = Severity::warning,
            .gpu = gpu_,
            .span = *span_,
            .message = fmt::format("GPU {} was starved: dips every {} lost {} of its time", gpu_,
                                   is_timed ? format_duration(period) : count_of((period + 500ms) / 1s, "sample"),
                                   describe_share(loss)),
            .evidence = fmt::format("Utilization fell from about {}% {} times, and came back each time.{}",
                                    format_number(*busy_percent_.mean(), 0), all_.count, host_evidence()),
            .advice = advice(),
            .figures = {{"period_s", is_timed ? std::optional(to_seconds(period)) : std::nullopt},
                        {"lost_percent", 100 * loss},
                        {"host_cpu_percent", cpu_in_dips_.mean()}}});
}

std::string StarvationDetector::host_evidence() const {
  if (!cpu_in_dips_.mean() || !cpu_when_busy_.mean()) return " The host's CPU load is not known.";
  std::string text = fmt::format(" The host's CPUs were {}% busy in the dips and {}% between them.",
                                 format_number(*cpu_in_dips_.mean(), 0), format_number(*cpu_when_busy_.mean(), 0));
  if (io_wait_in_dips_.mean() >= kHeavyIoWaitPercent) {
    text += fmt::format(" In the dips they waited for storage {}% of the time.",
                        format_number(*io_wait_in_dips_.mean(), 0));
  }
  return text;
}

std::string StarvationDetector::advice() const {
  if (io_wait_in_dips_.mean() >= kHeavyIoWaitPercent) {
    return "Storage is the likely limit: copy the data to a local disk, or pack small files into shards.";
  }
  if (cpu_in_dips_.mean() >= kSaturatedCpuPercent) {
    return "The CPUs are the likely limit, so more workers will not help: preprocess in advance, or on the GPU.";
  }
  return "Give the data loader more workers and prefetching. If the period is that of checkpoints or evaluation, do "
         "those less often or in the background.";
}

}  // namespace gpuvane
