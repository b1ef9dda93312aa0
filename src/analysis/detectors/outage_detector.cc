#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"

namespace gpuvane {
namespace {

// A shorter silence is normal: a driver that is setting up a new process keeps its other callers waiting.
constexpr Duration kShortestSilence = 1s;

// A stretch of samples in which a card was lost, or in which it did not answer.
struct CardOutage {
  enum class Ending { ongoing, recovered, not_recovered };

  Span span;
  std::string error;  // the driver's words at the start
  Ending ending = Ending::ongoing;
};

std::optional<Finding> judge_lost(const Scope& card, const CardOutage& outage) {
  const bool recovered = outage.ending == CardOutage::Ending::recovered;
  const std::string reason = outage.error.empty() ? "" : ": " + outage.error;
  return Finding{
      .kind = FindingKind::device_lost,
      .severity = Severity::critical,
      .span = outage.span,
      .message =
          fmt::format("{} was lost{}{}", card.name(), recovered ? " for " + describe_length(outage.span) : "", reason),
      .brief = "lost" + reason,
      .evidence = "The driver reported that it could not reach the card.",
      .advice =
          "Move the job to another GPU and tell the administrator: the kernel log has the cause, and the card usually "
          "needs a reset or a reboot.",
      .weight = to_seconds(outage.span.nominal_duration())};
}

std::optional<Finding> judge_unresponsive(const Scope& card, const CardOutage& outage) {
  if (outage.span.nominal_duration() < kShortestSilence) return std::nullopt;
  return Finding{
      .kind = FindingKind::unresponsive,
      .severity = outage.ending == CardOutage::Ending::recovered ? Severity::warning : Severity::critical,
      .span = outage.span,
      .message = fmt::format("{} was unresponsive for {}{}", card.name(), describe_length(outage.span),
                             outage.ending == CardOutage::Ending::not_recovered ? ", and did not come back" : ""),
      .brief = "the driver does not answer",
      .evidence = "Calls to the driver about this card did not return in time, so nothing is known of that stretch.",
      .advice =
          "Check that the job is making progress. If this repeats, ask the administrator to look in the kernel log.",
      .weight = to_seconds(outage.span.nominal_duration())};
}

// Finds the stretches in which a card was in one particular bad state.
class OutageDetector final : public DetectorBase<OutageDetector> {
 public:
  // Gives nothing for an outage that is too slight to report.
  using Judge = std::optional<Finding> (*)(const Scope& card, const CardOutage& outage);

  OutageDetector(const Scope& card, DeviceState state, Judge judge)
      : DetectorBase(card), state_(state), judge_(judge) {}

  void add(const Observation& seen, std::vector<Finding>& complete) override {
    const DeviceState state = seen.card.state;
    if (!outage_) {
      if (state == state_) outage_ = CardOutage{{seen.now, seen.now}, seen.card.error};
      return;
    }
    outage_->span.end = seen.now;
    if (state == state_) return;
    close(state == DeviceState::ok ? CardOutage::Ending::recovered : CardOutage::Ending::not_recovered, complete);
  }

  void report_present(std::optional<CommandUse> /*use*/, std::vector<Finding>& present) const override {
    if (outage_) report(present);
  }

  void finish(const FinishedRun& /*run*/, Conclusions& conclusions) override {
    if (outage_) close(CardOutage::Ending::not_recovered, conclusions.findings);
  }

 private:
  void close(CardOutage::Ending ending, std::vector<Finding>& found) {
    outage_->ending = ending;
    report(found);
    outage_.reset();
  }

  void report(std::vector<Finding>& found) const {
    if (auto finding = judge_(scope(), *outage_)) found.push_back(std::move(*finding));
  }

  DeviceState state_;
  Judge judge_;
  std::optional<CardOutage> outage_;
};

}  // namespace

std::unique_ptr<Detector> make_lost_detector(const Scope& scope) {
  return std::make_unique<OutageDetector>(scope, DeviceState::lost, judge_lost);
}

std::unique_ptr<Detector> make_unresponsive_detector(const Scope& scope) {
  return std::make_unique<OutageDetector>(scope, DeviceState::unresponsive, judge_unresponsive);
}

}  // namespace gpuvane
