#include "analysis/detectors/idle_detector.h"

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane {
namespace {

constexpr double kBusyPercent = 20;

constexpr double kBlipPercent = 10;
constexpr std::uint64_t kLongestBlipSamples = 2;

constexpr std::uint64_t kShortestSamples = 3;
constexpr Duration kShortestPause = 950ms;  // a second, less the jitter of sampling
// A job that never works again was saving its results, unless it sat on its memory for this long.
constexpr Duration kShortestHang = 30s;

// In most of the last samples, or in one run of three or more. A card that only flickers was never busy.
bool was_busy(const IdleDetector::History& busy) {
  const std::size_t runs = (busy & ~(busy >> 1)).count();
  return 2 * busy.count() > busy.size() || (runs == 1 && busy.count() >= 3);
}

}  // namespace

void IdleDetector::add(const SamplePosition& now, const Metrics& metrics) {
  auto percent = metrics.number(Field::utilization_percent);
  // Unknown is not idle, but one missing reading does not end a stretch.
  if (now.after_gap || now.sample - last_.sample > 1 + kLongestBlipSamples) {
    finish();
    recently_busy_.reset();
  }
  if (!percent) return;

  if (!idle_since_ && *percent == 0 && was_busy(recently_busy_)) idle_since_ = now;
  if (idle_since_) follow(now, *percent, metrics.number(Field::memory_used_mib));
  recently_busy_ <<= 1;
  recently_busy_[0] = *percent >= kBusyPercent;
  if (recently_busy_[0]) busy_mib_ = metrics.number(Field::memory_used_mib);
  last_ = now;
}

void IdleDetector::finish() {
  if (idle_since_) close(stirring_since_.value_or(last_), Outcome::never_resumed);
}

void IdleDetector::follow(const SamplePosition& now, double percent, std::optional<double> used_mib) {
  if (used_mib && busy_mib_ && *used_mib < *busy_mib_ / 4) {
    recently_busy_.reset();
    return close(stirring_since_.value_or(now), Outcome::never_resumed);
  }
  if (percent == 0) return stirring_since_.reset();
  if (!stirring_since_) stirring_since_ = now;
  if (percent >= kBlipPercent || now.sample - stirring_since_->sample >= kLongestBlipSamples) {
    close(*stirring_since_, Outcome::work_resumed);
  }
}

void IdleDetector::close(const SamplePosition& end, Outcome outcome) {
  const Span span{*idle_since_, end};
  idle_since_.reset();
  stirring_since_.reset();

  const bool resumed = outcome == Outcome::work_resumed;
  if (span.samples() < kShortestSamples || span.nominal_duration() < (resumed ? kShortestPause : kShortestHang)) return;
  // Without memory readings, a hang cannot be told from a job that has ended.
  if (!resumed && !busy_mib_) return;

  Finding finding{
      .kind = FindingKind::idle,
      .gpu = gpu_,
      .span = span,
      .message = fmt::format("Utilization dropped to 0% on GPU {} for {}", gpu_, describe_length(span)),
      .evidence = fmt::format("The GPU had been busy, then ran nothing for {}{}.", count_of(span.samples(), "sample"),
                              busy_mib_ ? " while its memory stayed in use" : ""),
      .advice =
          resumed
              ? "Look at what the job did then: checkpoints, evaluation and the start of an epoch are the usual causes."
              : "If the job should have gone on, dump its stacks (py-spy dump) and look for a deadlock.",
      .weight = to_seconds(span.nominal_duration())};
  if (!resumed) finding.message += ", with its memory still held, and did not resume";
  if (span.duration()) finding.figures = {{"duration_s", to_seconds(*span.duration())}};
  log_.add(std::move(finding));
}

}  // namespace gpuvane
