#include <map>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "model/health.h"

namespace gpuvane {
namespace {

// Reports each reason for which a card was unhealthy (model/health.h).
class HealthDetector final : public DetectorBase<HealthDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& /*complete*/) override {
    const auto fault = judge_health(seen.card).fault;
    streak_.add(seen.now, fault.has_value());
    present_.reset();
    // A slowdown can flicker. The other faults stay until the card is reset, and a job often dies of them at once.
    if (!fault || (fault->only_slows() && !streak_.is_settled())) return;
    present_ = fault->reason;
    Episode& episode = episodes_.try_emplace(fault->reason, Episode{*fault, streak_.span()}).first->second;
    episode.fault = *fault;
    episode.span.end = seen.now;
  }

  void report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const override {
    if (present_) present.push_back(finding_of(episodes_.at(*present_)));
  }

  void finish(const FinishedRun& /*run*/, Conclusions& conclusions) override {
    for (const auto& [reason, episode] : episodes_) conclusions.findings.push_back(finding_of(episode));
  }

 private:
  struct Episode {
    HardwareFault fault;  // as last seen
    Span span;
  };

  Finding finding_of(const Episode& episode) const {
    const HardwareFault& fault = episode.fault;
    return {.kind = FindingKind::unhealthy,
            .severity = fault.only_slows() ? Severity::warning : Severity::critical,
            .span = episode.span,
            .message = fmt::format("{} is unhealthy: {}", scope().name(), fault.symptom),
            .brief = "unhealthy: " + fault.describe(),
            .advice = fmt::format("Use another card, and {}.", fault.remedy()),
            .text_figures = {{"reason", std::string(kFaultReasonNames.name(fault.reason))},
                             {"action", std::string(kFaultActionNames.name(fault.action))}},
            .subject = static_cast<int>(fault.reason)};
  }

  Streak streak_;
  std::optional<FaultReason> present_;
  std::map<FaultReason, Episode> episodes_;
};

}  // namespace

std::unique_ptr<Detector> make_health_detector(const Scope& scope) { return std::make_unique<HealthDetector>(scope); }

}  // namespace gpuvane
