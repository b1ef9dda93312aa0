#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/stats/tally.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// No real card was at hand to calibrate these two, and the finding says so.
constexpr double kLooksBusyPercent = 90;
constexpr double kFewSmsPercent = 30;

constexpr std::uint64_t kFewestBusySamples = 3;

std::string describe_activity(const Tally& percent) {
  return percent.mean() ? format_number(*percent.mean(), 0) + '%' : "unknown";
}

// Finds a card that utilization calls busy although few of its SMs have work. It needs the profiling fields.
class FewSmsDetector final : public DetectorBase<FewSmsDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // These are of the samples in which the card looked busy.
  std::optional<Span> span_;
  Tally utilization_;
  Tally sms_;
  Tally tensors_;
  Tally bandwidth_;
  std::uint64_t with_many_sms_ = 0;
  std::uint64_t since_many_sms_ = 0;

  std::uint64_t working_samples_ = 0;
  bool looks_busy_ = false;
};

void FewSmsDetector::add(const Observation& seen, std::vector<Finding>& /*complete*/) {
  // The SMs' activity is a mean since the previous sample, so it compares with utilization only if that was high then
  // too.
  const bool looked_busy = std::exchange(looks_busy_, seen.utilization_percent >= kLooksBusyPercent);
  if (seen.utilization_percent < kWorkingPercent) return;
  auto sms = seen.metrics.number(Field::sm_active_percent);
  if (!sms) return;
  ++working_samples_;
  if (!looks_busy_ || !looked_busy) return;
  extend(span_, seen.now);
  utilization_.add(seen.utilization_percent);
  sms_.add(sms);
  tensors_.add(seen.metrics.number(Field::tensor_active_percent));
  bandwidth_.add(seen.metrics.number(Field::dram_active_percent));
  if (*sms < kFewSmsPercent) {
    ++since_many_sms_;
  } else {
    ++with_many_sms_;
    since_many_sms_ = 0;
  }
}

void FewSmsDetector::finish(const FinishedRun& /*run*/, Conclusions& conclusions) {
  if (sms_.count() < kFewestBusySamples || 2 * sms_.count() < working_samples_ || sms_.mean() >= kFewSmsPercent) return;
  // A job that filled the card and then got stuck in a collective has hung, and its kernels are not too small.
  if (with_many_sms_ >= kFewestBusySamples && 2 * with_many_sms_ > sms_.count() - since_many_sms_) return;

  conclusions.findings.push_back(
      {.kind = FindingKind::few_sms,
       .span = *span_,
       .message = fmt::format("{} looked {} busy but used {} of its SMs (tensor cores {}, memory bandwidth {}; the "
                              "thresholds are uncalibrated)",
                              scope().name(), describe_activity(utilization_), describe_activity(sms_),
                              describe_activity(tensors_), describe_activity(bandwidth_)),
       .cause = "Utilization counts the time in which any kernel runs, however small. These kernels left most of the "
                "card empty, or waited for other cards.",
       .evidence = fmt::format("These are the means of {} at {}% utilization or more. Under {}% of the SMs counts as "
                               "few. Neither threshold has been calibrated on real jobs.",
                               count_of(sms_.count(), "sample"), kLooksBusyPercent, kFewSmsPercent),
       .advice = "Try a larger batch, fused kernels (torch.compile), or several such jobs on one card.",
       .figures = {{"mean_utilization_percent", utilization_.mean()},
                   {"sm_active_percent", sms_.mean()},
                   {"tensor_active_percent", tensors_.mean()},
                   {"dram_active_percent", bandwidth_.mean()}}});
}

}  // namespace

std::unique_ptr<Detector> make_few_sms_detector(const Scope& scope) { return std::make_unique<FewSmsDetector>(scope); }

}  // namespace gpuvane
