#include "analysis/findings/live_findings.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "analysis/findings/throttle_reasons.h"
#include "analysis/findings/xid.h"
#include "analysis/thresholds.h"
#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostPast = 100;
constexpr std::size_t kMostXidCodes = 16;
constexpr Duration kXidShown = 10min;

// A condition must last this many steps, so that one that flickers raises nothing.
constexpr std::uint64_t kSettledSamples = 2;
constexpr double kNoLongerFull = 0.93;

// Longer than a checkpoint takes, and more than a CUDA context holds.
constexpr Duration kShortestIdleHold = 5min;
constexpr double kLeastIdleMib = 1024;

// Whether the condition holds, and has for long enough.
bool persists(std::optional<Span>& span, const SamplePosition& now, bool holds,
              std::uint64_t samples = kSettledSamples) {
  if (!holds || now.after_gap) span.reset();
  if (holds) extend(span, now);
  return holds && span->samples() >= samples;
}

std::string lasting(const Span& span) {
  return span.duration() ? format_duration(*span.duration(), DurationStyle::one_unit) : describe_length(span);
}

std::string in_gib(double mib) { return with_unit(mib / 1024, "GiB", mib < 10 * 1024 ? 1 : 0); }

std::string describe_live_leak(const Finding& leak) {
  const auto rate = leak.figure("rate_mib_per_min");
  if (!rate) return fmt::format("leaking, up {} so far", describe_mib(leak.weight));
  std::string text = "leaking " + with_unit(rate, "MiB/min", *rate < 10 ? 2 : 0);
  const auto seconds = leak.figure("seconds_to_full");
  if (!seconds || *seconds > to_seconds(365 * 24h)) return text;
  return text + (*seconds < 1 ? ", and the card is full"
                              : ", full in " + format_duration(from_seconds(*seconds), DurationStyle::one_unit));
}

// What makes a finding the same one from frame to frame.
auto identity_of(const Finding& finding) {
  return std::tuple(finding.kind, finding.gpu, finding.process ? finding.process->pid : 0, finding.subject);
}

bool lists(std::span<const Finding> findings, const Finding& wanted) {
  return std::ranges::find(findings, identity_of(wanted), identity_of) != findings.end();
}

}  // namespace

void LiveFindings::add(const SamplePosition& now, const Frame& frame) {
  std::vector<Finding> found;
  for (const DeviceSample& gpu : frame.gpus) {
    lookouts_.try_emplace(gpu.index(), gpu.index()).first->second.add(now, gpu, found);
  }
  std::ranges::sort(found, {},
                    [](const Finding& finding) { return std::pair(finding.severity, identity_of(finding)); });

  has_news_ = std::ranges::any_of(found, [&](const Finding& finding) { return !lists(present_, finding); });
  for (Finding& finding : present_) {
    if (!lists(found, finding)) past_.push_front(std::move(finding));
  }
  while (past_.size() > kMostPast) past_.pop_back();
  present_ = std::move(found);
}

void LiveFindings::GpuChecks::add(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found) {
  check_health(now, sample, found);
  check_xids(now, sample, found);
  check_leaks(now, sample, found);
  check_fullness(now, sample.metrics, found);
  check_throttling(now, sample.metrics, found);
  check_holders(now, sample, found);
}

void LiveFindings::GpuChecks::check_health(const SamplePosition& now, const DeviceSample& sample,
                                           std::vector<Finding>& found) {
  if (persists(lost_, now, sample.state == DeviceState::lost, 0)) {
    found.push_back({.kind = FindingKind::device_lost,
                     .severity = Severity::critical,
                     .gpu = gpu_,
                     .span = *lost_,
                     .message = sample.error.empty() ? "lost" : "lost: " + sample.error,
                     .advice = "Move its jobs and tell the administrator: the kernel log has the cause."});
  }
  if (persists(silent_, now, sample.state == DeviceState::unresponsive)) {
    found.push_back({.kind = FindingKind::unresponsive,
                     .severity = Severity::critical,
                     .gpu = gpu_,
                     .span = *silent_,
                     .message = "the driver does not answer",
                     .advice = "Check that its jobs make progress. If this lasts, the kernel log may say why."});
  }
}

void LiveFindings::GpuChecks::check_xids(const SamplePosition& now, const DeviceSample& sample,
                                         std::vector<Finding>& found) {
  std::erase_if(xids_, [&](const auto& xid) { return Span{xid.second.span.end, now}.nominal_duration() > kXidShown; });
  for (const int code : sample.xids) {
    if (xids_.size() == kMostXidCodes && !xids_.contains(code)) continue;
    const auto [entry, is_new] = xids_.try_emplace(code, xid_finding(gpu_, now, code));
    Finding& xid = entry->second;
    xid.count += is_new ? 0 : 1;
    xid.span.end = now;
    xid.message =
        fmt::format("Xid {}{}: {}", code, is_new ? "" : fmt::format(", {} times", xid.count), xid_meaning(code));
  }
  for (const auto& [code, xid] : xids_) found.push_back(xid);
}

void LiveFindings::GpuChecks::check_leaks(const SamplePosition& now, const DeviceSample& sample,
                                          std::vector<Finding>& found) {
  leaks_.add(now, sample);
  if (sample.state != DeviceState::ok) return;
  for (Finding& leak : leaks_.present_leaks(std::nullopt)) {
    leak.message = describe_live_leak(leak);
    found.push_back(std::move(leak));
  }
}

void LiveFindings::GpuChecks::check_fullness(const SamplePosition& now, const Metrics& metrics,
                                             std::vector<Finding>& found) {
  const double used = metrics.number(Field::memory_used_mib).value_or(0);
  const double total = capacity_mib(metrics).value_or(0);
  if (!persists(full_, now, total > 0 && used >= (full_ ? kNoLongerFull : kNearlyFull) * total)) return;
  found.push_back({.kind = FindingKind::near_oom,
                   .severity = Severity::warning,
                   .gpu = gpu_,
                   .span = *full_,
                   .message = fmt::format("memory is {} full", describe_share(used / total)),
                   .advice = "The next large allocation may fail. vLLM and JAX fill a card by design."});
}

void LiveFindings::GpuChecks::check_throttling(const SamplePosition& now, const Metrics& metrics,
                                               std::vector<Finding>& found) {
  const ThrottleReason* const reason = worst_throttling(metrics);
  if (!persists(throttled_, now, reason != nullptr && reason->severity != Severity::info)) return;
  found.push_back({.kind = FindingKind::throttled,
                   .severity = reason->severity,
                   .gpu = gpu_,
                   .span = *throttled_,
                   .message = fmt::format("throttled ({}) for {}", reason->name, lasting(*throttled_)),
                   .advice = std::string(reason->advice)});
}

void LiveFindings::GpuChecks::check_holders(const SamplePosition& now, const DeviceSample& sample,
                                            std::vector<Finding>& found) {
  if (now.after_gap) idle_.clear();
  const bool card_is_idle = sample.metrics.number(Field::utilization_percent) == 0;
  const auto follow = [&](const Process* process, const Value& held) {
    if (held.number() < kLeastIdleMib || held.status() == Status::shared) return;
    Span& span = idle_.try_emplace(process != nullptr ? process->pid : 0, Span{now, now}).first->second;
    span.end = now;
    if (span.nominal_duration() < kShortestIdleHold) return;
    found.push_back(
        {.kind = FindingKind::idle,
         .severity = Severity::warning,
         .gpu = gpu_,
         .span = span,
         .message = fmt::format("holds {}, idle for {}", in_gib(*held.number()), lasting(span)),
         .advice = "A forgotten notebook or a deadlock looks like this. py-spy dump shows where it waits."});
    if (process != nullptr) found.back().process = {process->pid, process->identity};
  };
  for (const Process& process : sample.processes) {
    const auto own = process.metrics.number(Field::utilization_percent);
    if (own ? *own == 0 : card_is_idle) follow(&process, process.metrics[Field::memory_used_mib]);
  }
  if (card_is_idle && !has_number(sample.process_status)) follow(nullptr, sample.metrics[Field::memory_used_mib]);
  // Unknown is not idle, so a sample that cannot tell ends the stretch too.
  std::erase_if(idle_, [&](const auto& entry) { return entry.second.end.sample != now.sample; });
}

}  // namespace gpuvane
