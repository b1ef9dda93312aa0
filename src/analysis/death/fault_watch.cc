#include "analysis/death/fault_watch.h"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/findings/xid.h"
#include "base/duration_text.h"

namespace gpuvane {
namespace {

constexpr Duration kLongestAfterXid = 1min;

}  // namespace

void FaultWatch::add(const SamplePosition& now, const DeviceSample& sample) {
  if (sample.index() >= std::ssize(cards_)) cards_.resize(sample.index() + 1);
  Card& card = cards_[sample.index()];
  for (const int code : sample.xids) {
    Finding xid = xid_finding(sample.index(), now, code);
    if (xid.severity != Severity::critical) continue;
    if (!card.xid || Span{card.xid->span.start, now}.nominal_duration() > kLongestAfterXid / 2)
      card.xid = std::move(xid);
  }
  if (sample.state == DeviceState::ok) {
    card.was_reachable = true;
    card.lost_at.reset();
  } else if (sample.state == DeviceState::lost && card.was_reachable && !card.lost_at) {
    card.lost_at = now.nominal_elapsed();
  }
}

std::optional<Finding> FaultWatch::blame_fault(const JobFailure& failure) const {
  if (!failure.may_be_of_gpu()) return std::nullopt;
  for (const GpuSummary* gpu : gpus_of_job(failure.summary)) {
    const int index = gpu->device.index;
    const Card& card = cards_.at(index);
    Finding finding = death_by(DeathCause::gpu_fault, "");
    finding.gpu = index;
    const auto before_end = [&](Duration time) { return format_duration(std::max<Duration>(failure.time - time, 0s)); };
    if (card.lost_at) {
      finding.message = fmt::format("The job died after GPU {} was lost", index);
      finding.cause = "The driver could no longer reach the card, which is a fault of the machine.";
      finding.evidence = fmt::format("The card was lost {} before the end.", before_end(*card.lost_at));
      finding.advice = "Restart from a checkpoint on another GPU, and tell the administrator.";
      return finding;
    }
    if (!card.xid || failure.time - card.xid->span.start.nominal_elapsed() > kLongestAfterXid) continue;
    const int code = card.xid->subject;
    finding.message = fmt::format("The job died after a fault on GPU {}: Xid {}", index, code);
    finding.cause = fmt::format("The driver reported that {}.", xid_meaning(code));
    finding.evidence =
        fmt::format("The Xid came {} before the end.", before_end(card.xid->span.start.nominal_elapsed()));
    if (gpu->by_others.memory_mib.peak() >= kEmptyCardMib)
      finding.evidence += " Other processes used the card too, and the driver does not say whose error it was.";
    finding.advice = card.xid->advice;
    finding.figures = card.xid->figures;
    return finding;
  }
  if (!blames_gpu_fault(failure.error)) return std::nullopt;
  Finding finding = death_by(DeathCause::gpu_fault, "The job died of a fault on a GPU");
  finding.cause =
      "Its runtime reported the fault. A bad address is usually the program's, and an ECC error the card's.";
  finding.advice =
      "Run it again with CUDA_LAUNCH_BLOCKING=1 to find the kernel. If it fails only on this card, tell the "
      "administrator.";
  return finding;
}

}  // namespace gpuvane
