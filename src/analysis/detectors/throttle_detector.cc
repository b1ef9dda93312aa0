#include <array>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/throttle_reasons.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// Finds why a GPU's clocks are held down, and for what share of its working time they were.
class ThrottleDetector final : public DetectorBase<ThrottleDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void report_present(std::optional<CommandUse> use, std::vector<Finding>& present) const override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // Totals over the samples in which the driver gave one reason.
  struct ReasonTotals {
    std::optional<Span> span;
    std::uint64_t samples = 0;
    Tally clock_mhz;
    Tally temperature_c;
    Tally power_w;
  };

  std::string evidence_of(const ReasonTotals& totals) const;

  std::array<ReasonTotals, kThrottleReasons.size()> totals_;  // in the order of kThrottleReasons
  std::uint64_t working_samples_ = 0;
  Tally free_clock_mhz_;                    // while the card worked and was not throttled
  const ThrottleReason* latest_ = nullptr;  // the most serious reason in the latest sample
  Streak harmful_;                          // of samples with a reason that is more than `info`
};

void ThrottleDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  const Metrics& metrics = seen.metrics;
  auto bits = throttling_bits(metrics);
  latest_ = worst_reason_in(bits.value_or(0));
  harmful_.add(seen.now, latest_ != nullptr && latest_->severity != Severity::info);
  if (!bits) return;

  for (std::size_t i = 0; i < kThrottleReasons.size(); ++i) {
    if ((*bits & kThrottleReasons[i].bits) == 0) continue;
    ReasonTotals& totals = totals_[i];
    extend(totals.span, seen.now);
    ++totals.samples;
    totals.clock_mhz.add(metrics.number(Field::clock_mhz));
    totals.temperature_c.add(metrics.number(Field::temperature_c));
    totals.power_w.add(metrics.number(Field::power_w));
  }
  const bool is_held = latest_ != nullptr;
  const bool is_idle = seen.utilization_percent == 0;
  if (is_held || !is_idle) ++working_samples_;
  if (!is_held && !is_idle) free_clock_mhz_.add(metrics.number(Field::clock_mhz));
}

void ThrottleDetector::report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const {
  if (!harmful_.is_settled()) return;
  const std::string length = describe_length_so_far(harmful_.span());
  present.push_back({.kind = FindingKind::throttled,
                     .severity = latest_->severity,
                     .span = harmful_.span(),
                     .message = fmt::format("{} {} for {}", scope().name(), latest_->words, length),
                     .brief = fmt::format("throttled ({}) for {}", latest_->name, length),
                     .advice = std::string(latest_->advice)});
}

void ThrottleDetector::finish(const FinishedRun& /*run*/, Conclusions& conclusions) {
  for (std::size_t i = 0; i < kThrottleReasons.size(); ++i) {
    const ReasonTotals& totals = totals_[i];
    const ThrottleReason& reason = kThrottleReasons[i];
    if (totals.samples < Streak::kSettledSamples) continue;
    const double share = static_cast<double>(totals.samples) / static_cast<double>(working_samples_);
    if (share < reason.least_share) continue;
    conclusions.findings.push_back({.kind = FindingKind::throttled,
                                    .severity = reason.severity,
                                    .span = *totals.span,
                                    .message = fmt::format("{} {} for {} of its working time", scope().name(),
                                                           reason.words, describe_share(share)),
                                    .evidence = evidence_of(totals),
                                    .advice = std::string(reason.advice),
                                    .figures = {{"share_percent", 100 * share}, {"throttle_reasons", reason.bits}},
                                    .subject = static_cast<int>(i)});
  }
}

std::string ThrottleDetector::evidence_of(const ReasonTotals& totals) const {
  std::string text = fmt::format("The driver gave this reason in {} of {} samples.", totals.samples, working_samples_);
  if (const auto held = totals.clock_mhz.mean()) {
    const auto free = free_clock_mhz_.mean();
    text += fmt::format(" The clock then averaged {} MHz{}.", format_number(*held, 0),
                        free ? fmt::format(", against {} MHz otherwise", format_number(*free, 0)) : "");
  }
  if (const auto peak = totals.temperature_c.peak()) text += fmt::format(" It reached {}°C.", format_number(*peak, 0));
  if (const auto mean = totals.power_w.mean())
    text += fmt::format(" It drew {} W on average.", format_number(*mean, 0));
  return text;
}

}  // namespace

std::unique_ptr<Detector> make_throttle_detector(const Scope& scope) {
  return std::make_unique<ThrottleDetector>(scope);
}

}  // namespace gpuvane
