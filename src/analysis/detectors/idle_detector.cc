#include <bitset>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr double kBusyPercent = 20;

// A blip is a reading or two of low utilization within a pause. It does not end the pause.
constexpr double kBlipPercent = 10;
constexpr std::uint64_t kLongestBlipSamples = 2;

constexpr std::uint64_t kShortestSamples = 3;
constexpr Duration kShortestPause = 950ms;  // a second, less the jitter of sampling
// A job that stops working for good is probably just saving its results, unless it keeps its memory for this long.
constexpr Duration kShortestHang = 30s;

// Whether the card was busy in each of the last ten samples. Bit 0 is the latest.
using BusyHistory = std::bitset<10>;

// A card was busy if it was so in most of the last samples, or in a single unbroken run of three or more. One whose
// utilization only flickers does not count.
bool was_busy(const BusyHistory& busy) {
  const BusyHistory run_starts = busy & ~(busy >> 1);
  const std::size_t runs = run_starts.count();
  return 2 * busy.count() > busy.size() || (runs == 1 && busy.count() >= 3);
}

// Finds where a busy GPU drops to 0% while its job still holds its memory. The quiet before a job, after it and between
// two jobs is not reported, and neither is a drop of a sample or two.
class IdleDetector final : public DetectorBase<IdleDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void finish(const FinishedRun& /*run*/, Conclusions& conclusions) override { cut_short(conclusions.findings); }

 private:
  enum class Outcome { work_resumed, never_resumed };

  void follow_pause(const Observation& seen, std::vector<Finding>& complete);
  void cut_short(std::vector<Finding>& complete);
  void close(const SamplePosition& end, Outcome outcome, std::vector<Finding>& complete);

  BusyHistory recently_busy_;
  std::optional<double> busy_mib_;  // the memory in use when the card was last busy
  std::optional<SamplePosition> idle_since_;
  // The first of the low readings that are either a blip or the end of the pause.
  std::optional<SamplePosition> active_since_;
  SamplePosition last_;  // the latest sample whose utilization was known
};

void IdleDetector::add(const Observation& seen, std::vector<Finding>& complete) {
  const SamplePosition& now = seen.now;
  const auto& percent = seen.utilization_percent;
  // Unknown is not idle, so a longer time without readings ends a pause. A missing reading or two does not.
  if (now.after_gap || now.sample - last_.sample > 1 + kLongestBlipSamples) {
    cut_short(complete);
    recently_busy_.reset();
  }
  if (!percent) return;

  if (!idle_since_ && *percent == 0 && was_busy(recently_busy_)) idle_since_ = now;
  if (idle_since_) follow_pause(seen, complete);
  recently_busy_ <<= 1;
  recently_busy_[0] = *percent >= kBusyPercent;
  if (recently_busy_[0]) busy_mib_ = seen.used_mib;
  last_ = now;
}

void IdleDetector::cut_short(std::vector<Finding>& complete) {
  if (idle_since_) close(active_since_.value_or(last_), Outcome::never_resumed, complete);
}

void IdleDetector::follow_pause(const Observation& seen, std::vector<Finding>& complete) {
  const SamplePosition& now = seen.now;
  const double percent = *seen.utilization_percent;
  const bool job_ended = seen.used_mib && busy_mib_ && *seen.used_mib < *busy_mib_ / 4;
  if (job_ended) {
    recently_busy_.reset();
    return close(active_since_.value_or(now), Outcome::never_resumed, complete);
  }
  if (percent == 0) return active_since_.reset();
  if (!active_since_) active_since_ = now;
  if (percent >= kBlipPercent || now.sample - active_since_->sample >= kLongestBlipSamples) {
    close(*active_since_, Outcome::work_resumed, complete);
  }
}

void IdleDetector::close(const SamplePosition& end, Outcome outcome, std::vector<Finding>& complete) {
  const Span span{*idle_since_, end};
  idle_since_.reset();
  active_since_.reset();

  const bool resumed = outcome == Outcome::work_resumed;
  if (span.samples() < kShortestSamples || span.nominal_duration() < (resumed ? kShortestPause : kShortestHang)) return;
  // Without memory readings, a hang cannot be told from a job that has ended.
  if (!resumed && !busy_mib_) return;

  Finding finding{
      .kind = FindingKind::idle,
      .span = span,
      .message = fmt::format("Utilization dropped to 0% on {} for {}", scope().name(), describe_length(span)),
      .evidence = fmt::format("The GPU had been busy, then ran nothing for {}{}.", count_of(span.samples(), "sample"),
                              busy_mib_ ? " while its memory stayed in use" : ""),
      .advice =
          resumed
              ? "Look at what the job did then: checkpoints, evaluation and the start of an epoch are the usual causes."
              : "If the job should have gone on, dump its stacks (py-spy dump) and look for a deadlock.",
      .weight = to_seconds(span.nominal_duration())};
  if (!resumed) finding.message += ", with its memory still held, and did not resume";
  if (span.duration()) finding.figures = {{"duration_s", to_seconds(*span.duration())}};
  complete.push_back(std::move(finding));
}

}  // namespace

std::unique_ptr<Detector> make_idle_detector(const Scope& scope) { return std::make_unique<IdleDetector>(scope); }

}  // namespace gpuvane
