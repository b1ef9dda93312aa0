#include "analysis/detectors/health_detector.h"

#include <fmt/format.h>

#include "analysis/findings/xid.h"

namespace gpuvane {
namespace {

// A driver that is busy setting up a new process keeps its other callers waiting for a moment.
constexpr Duration kShortestSilence = 1s;

// Further codes fold into one finding, so that a log cannot grow the list without end.
constexpr std::size_t kMostCodesApart = 32;
constexpr int kOtherCodes = -1;

}  // namespace

void HealthDetector::add(const SamplePosition& now, const DeviceSample& sample) {
  for (const int xid : sample.xids) note_xid(now, xid);
  if (sample.state == DeviceState::ok && state_ == DeviceState::ok) return;
  span_.end = now;
  if (sample.state == state_) return;
  close(sample.state == DeviceState::ok);
  state_ = sample.state;
  span_.start = now;
  error_ = sample.error;
}

void HealthDetector::finish() { close(false); }

void HealthDetector::note_xid(const SamplePosition& now, int code) {
  if (xid_codes_.size() < kMostCodesApart) xid_codes_.insert(code);
  Finding finding = xid_finding(gpu_, now, code);
  if (!xid_codes_.contains(code)) finding.subject = kOtherCodes;
  log_.add(std::move(finding));
}

void HealthDetector::close(bool recovered) {
  Finding finding{.severity = recovered && state_ != DeviceState::lost ? Severity::warning : Severity::critical,
                  .gpu = gpu_,
                  .span = span_,
                  .weight = to_seconds(span_.nominal_duration())};
  if (state_ == DeviceState::lost) {
    finding.kind = FindingKind::device_lost;
    finding.message = fmt::format("GPU {} was lost{}{}{}", gpu_, recovered ? " for " + describe_length(span_) : "",
                                  error_.empty() ? "" : ": ", error_);
    finding.evidence = "The driver reported that it could not reach the card.";
    finding.advice =
        "Move the job to another GPU and tell the administrator: the kernel log has the cause, and the card usually "
        "needs a reset or a reboot.";
  } else if (state_ == DeviceState::unresponsive && span_.nominal_duration() >= kShortestSilence) {
    finding.kind = FindingKind::unresponsive;
    finding.message = fmt::format("GPU {} was unresponsive for {}{}", gpu_, describe_length(span_),
                                  recovered ? "" : ", and did not come back");
    finding.evidence =
        "Calls to the driver about this card did not return in time, so nothing is known of that stretch.";
    finding.advice =
        "Check that the job is making progress. If this repeats, ask the administrator to look in the kernel log.";
  } else {
    return;
  }
  log_.add(std::move(finding));
}

}  // namespace gpuvane
