#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr double kLeastBusyPercent = 40;
// A dip begins below the first share of the busy level and ends at the second. The two differ so that noise does not
// split one dip into several.
constexpr double kDipBegins = 0.6;
constexpr double kDipEnds = 0.75;

constexpr std::uint64_t kFewestRegularCycles = 4;
constexpr double kLeastLoss = 0.1;  // the share of the cycles' time that the dips must cost

constexpr double kSaturatedCpuPercent = 80;
constexpr double kHeavyIoWaitPercent = 10;

// The busy level jumps to a reading that is far above it. Otherwise it trails the readings, and falls more slowly than
// it rises, so that the edges of dips do not drag it down.
double next_busy_level(double level, double percent) {
  if (kDipEnds * percent > level) return percent;
  return level + (percent - level) / (percent > level ? 8 : 32);
}

double ratio(double part, std::uint64_t whole) { return part / static_cast<double>(whole); }

// Finds a job whose utilization dips at regular times, as when the GPU waits for each batch.
class StarvationDetector final : public DetectorBase<StarvationDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // Totals over some cycles. A cycle runs from the start of one dip to the start of the next.
  struct Cycles {
    std::uint64_t count = 0;
    std::uint64_t samples = 0;
    Duration time{};
    double lost_samples = 0;  // a sample at half the busy level counts as half lost

    void add(const Span& cycle, double lost);
  };

  // What is known of the job that runs now. It is reset between jobs.
  struct PresentJob {
    double busy_percent = 0;  // its utilization between dips
    double busy_mib = 0;
    bool in_dip = false;
    std::optional<SamplePosition> dip_start;
    std::uint64_t last_cycle_samples = 0;
    double lost_samples = 0;  // since `dip_start`
  };

  void begin_dip(const SamplePosition& now);
  std::string host_evidence() const;
  std::string advice() const;

  PresentJob job_;
  Cycles all_;
  Cycles regular_;  // the cycles that were about as long as the one before
  std::optional<Span> span_;
  Tally busy_percent_;
  Tally cpu_when_busy_;
  Tally cpu_in_dips_;
  Tally io_wait_in_dips_;
};

void StarvationDetector::Cycles::add(const Span& cycle, double lost) {
  ++count;
  samples += cycle.samples();
  time += cycle.nominal_duration();
  lost_samples += lost;
}

void StarvationDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const SamplePosition& now = seen.now;
  const HostSample& host = seen.host;
  const auto& percent = seen.utilization_percent;
  const double mib = seen.used_mib.value_or(job_.busy_mib);
  // When most of the memory is released, the job has ended, and the pause before the next one is not a dip.
  if (now.after_gap || mib < job_.busy_mib / 4) job_ = {};
  if (!percent) return;

  double& level = job_.busy_percent;
  if (*percent >= kDipEnds * level) {
    job_.in_dip = false;
    job_.busy_mib = mib;
    level = next_busy_level(level, *percent);
    if (!job_.dip_start) return;
    busy_percent_.add(percent);
    cpu_when_busy_.add(host.metrics.number(Field::utilization_percent));
    return;
  }
  if (!job_.in_dip && *percent < kDipBegins * level && level >= kLeastBusyPercent) begin_dip(now);
  if (!job_.in_dip) return;
  job_.lost_samples += 1 - *percent / level;
  cpu_in_dips_.add(host.metrics.number(Field::utilization_percent));
  io_wait_in_dips_.add(host.metrics.number(Field::io_wait_percent));
}

void StarvationDetector::begin_dip(const SamplePosition& now) {
  if (job_.dip_start) {
    const Span cycle{*job_.dip_start, now};
    const auto [shorter, longer] = std::minmax({cycle.samples(), job_.last_cycle_samples});
    all_.add(cycle, job_.lost_samples);
    const bool is_like_previous = longer - shorter <= std::max<std::uint64_t>(longer / 3, 1);
    if (is_like_previous) {
      regular_.add(cycle, job_.lost_samples);
      span_ = {span_ ? span_->start : cycle.start, now};
    }
    job_.last_cycle_samples = cycle.samples();
  }
  job_.in_dip = true;
  job_.dip_start = now;
  job_.lost_samples = 0;
}

void StarvationDetector::finish(const FinishedRun& /*run*/, Conclusions& conclusions) {
  if (regular_.count < kFewestRegularCycles) return;
  // Two thirds of the cycles must be regular. The first is not counted, as it has none before it to match.
  if (3 * regular_.count < 2 * (all_.count - 1)) return;
  const double loss = ratio(regular_.lost_samples, regular_.samples);
  // The dips must also cost a fair share of the whole working time, which a short spell in a long run does not.
  const std::uint64_t working_samples = std::max(regular_.samples, busy_percent_.count());
  if (loss < kLeastLoss || ratio(regular_.lost_samples, working_samples) < kLeastLoss / 2) return;

  const Duration period = regular_.time / static_cast<long>(regular_.count);
  const bool is_timed = span_->duration().has_value();
  conclusions.findings.push_back(
      {.kind = FindingKind::starved,
       .severity = Severity::warning,
       .span = *span_,
       .message = fmt::format("{} was starved: dips every {} lost {} of its time", scope().name(),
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

}  // namespace

std::unique_ptr<Detector> make_starvation_detector(const Scope& scope) {
  return std::make_unique<StarvationDetector>(scope);
}

}  // namespace gpuvane
