#include <algorithm>
#include <bitset>
#include <cmath>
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

constexpr std::size_t kSamplesAfterPause = 20;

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

// How a job's latest readings fell to 0% outside the pauses that were reported. A server between requests or a job with
// a slow loader does that all the time, and then a few zeros in a row are no event.
class IdleHabit {
 public:
  void add(bool is_zero) {
    if (readings_ == 0 && is_zero) return;  // the job has not begun
    zeros_ <<= 1;
    zeros_[0] = is_zero;
    readings_ = std::min(readings_ + 1, zeros_.size());
  }

  bool is_broken_by(std::uint64_t pause_samples) const {
    constexpr double kLeastChance = 0.01;
    if (drops() < 2) return true;
    const auto readings = static_cast<double>(readings_);
    const double share = static_cast<double>(zeros_.count()) / readings;
    const bool is_chance = readings * std::pow(share, static_cast<double>(pause_samples)) >= kLeastChance;
    return !is_chance && (share < 0.1 || is_dwarfed_by(pause_samples));
  }

  // The same question for the few readings after a pause, which may only have been the start of such a habit.
  bool was_begun_by(std::uint64_t pause_samples) const {
    return (drops() >= 4 || (drops() >= 2 && 3 * zeros_.count() > 2 * readings_)) && !is_dwarfed_by(pause_samples);
  }

  std::size_t readings() const { return readings_; }

 private:
  std::size_t drops() const { return (zeros_ & ~(zeros_ >> 1)).count(); }

  bool is_dwarfed_by(std::uint64_t pause_samples) const {
    std::uint64_t longest = 0;
    for (auto runs = zeros_; runs.any(); runs &= runs >> 1) ++longest;
    return pause_samples >= 4 * longest;
  }

  std::bitset<128> zeros_;  // bit 0 is the latest
  std::size_t readings_ = 0;
};

// Finds where a busy GPU drops to 0% while its job still holds its memory. The quiet before a job, after it and between
// two jobs is not reported, and neither is a drop of a sample or two, or one that is usual for the job.
class IdleDetector final : public DetectorBase<IdleDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void finish(const FinishedRun& /*run*/, Conclusions& conclusions) override {
    cut_short(conclusions.findings);
    settle(conclusions.findings);
  }

 private:
  enum class Outcome { work_resumed, never_resumed };

  bool has_job_ended(const Observation& seen) const {
    return seen.used_mib && busy_mib_ && *seen.used_mib < *busy_mib_ / 4;
  }
  void follow_pause(const Observation& seen, std::vector<Finding>& complete);
  void cut_short(std::vector<Finding>& complete);
  void settle(std::vector<Finding>& complete);
  void close(const SamplePosition& end, Outcome outcome, std::vector<Finding>& complete);

  BusyHistory recently_busy_;
  IdleHabit habit_;
  IdleHabit habit_before_pause_;
  std::optional<Finding> unsettled_;  // the latest pause, until it is known how the job went on
  IdleHabit habit_since_pause_;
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

  if (!idle_since_ && *percent == 0 && was_busy(recently_busy_)) {
    idle_since_ = now;
    habit_before_pause_ = habit_;
  }
  if (idle_since_) follow_pause(seen, complete);
  habit_.add(*percent == 0);
  if (has_job_ended(seen)) habit_ = {};
  if (unsettled_) habit_since_pause_.add(*percent == 0);
  if (has_job_ended(seen) || habit_since_pause_.readings() == kSamplesAfterPause) settle(complete);
  recently_busy_ <<= 1;
  recently_busy_[0] = *percent >= kBusyPercent;
  if (recently_busy_[0]) busy_mib_ = seen.used_mib;
  last_ = now;
}

void IdleDetector::cut_short(std::vector<Finding>& complete) {
  if (idle_since_) close(active_since_.value_or(last_), Outcome::never_resumed, complete);
}

void IdleDetector::settle(std::vector<Finding>& complete) {
  if (unsettled_ && !habit_since_pause_.was_begun_by(unsettled_->span.samples())) complete.push_back(*unsettled_);
  unsettled_.reset();
  habit_since_pause_ = {};
}

void IdleDetector::follow_pause(const Observation& seen, std::vector<Finding>& complete) {
  const SamplePosition& now = seen.now;
  const double percent = *seen.utilization_percent;
  if (has_job_ended(seen)) {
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
  if (!habit_before_pause_.is_broken_by(span.samples())) return;
  habit_ = habit_before_pause_;

  Finding finding{
      .kind = FindingKind::idle,
      .span = span,
      .message = fmt::format("Utilization dropped to 0% on {} for {}", scope().name(), describe_length(span)),
      .evidence = fmt::format("The GPU had been busy, then ran nothing for {}{}.", count_of(span.samples(), "sample"),
                              busy_mib_ ? " while its memory stayed in use" : ""),
      .advice =
          resumed
              ? "Look at what the job did then: checkpoints, evaluation and the start of an epoch are the usual causes."
              : "If the job should have gone on, look for a deadlock: `gpuvane stacks` shows where it waits.",
      .weight = to_seconds(span.nominal_duration())};
  if (!resumed) finding.message += ", with its memory still held, and did not resume";
  if (span.duration()) finding.figures = {{"duration_s", to_seconds(*span.duration())}};
  settle(complete);
  unsettled_ = std::move(finding);
}

}  // namespace

std::unique_ptr<Detector> make_idle_detector(const Scope& scope) { return std::make_unique<IdleDetector>(scope); }

}  // namespace gpuvane
