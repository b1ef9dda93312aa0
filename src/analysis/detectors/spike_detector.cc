#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr int kSamplesToSettle = 3;  // without a jump, before memory counts as being at a level
constexpr std::uint64_t kAlwaysBriefSamples = 5;
constexpr Duration kLongestSpike = 5min;
constexpr Duration kLongestFinalSpike = 10s;
constexpr std::size_t kMostNestedRises = 16;

// Whether a rise that follows `level` and lasts until `end` is short compared with the time before it.
bool is_brief(const Span& level, const SamplePosition& end) {
  const Span risen{level.end, end};
  return risen.samples() <= kAlwaysBriefSamples ||
         (risen.samples() <= level.samples() && risen.nominal_duration() <= kLongestSpike);
}

// The same test for a rise that was cut short by the end of the job or of the run. Such a rise might have stayed up had
// the job gone on, so it must be much briefer to count as a spike.
bool is_sudden_end(const Span& level, const SamplePosition& end) {
  const Span risen{level.end, end};
  return level.samples() >= 10 * std::max<std::uint64_t>(risen.samples(), 1) &&
         (risen.samples() <= kAlwaysBriefSamples || risen.nominal_duration() <= kLongestFinalSpike);
}

// The latest readings of an occupied card, which tell how high its memory goes as a matter of course.
class RecentMemory {
 public:
  void add(double mib) { readings_[count_++ % readings_.size()] = static_cast<float>(mib); }
  void clear() { count_ = measured_at_ = 0; }
  bool knows_habit() const { return count_ >= readings_.size() / 2; }

  // A spike must stand out from the level that memory often reaches, by `jump_mib` and by more than it often moves.
  // Amid other jumps it must be half as high again as that level.
  double least_peak(double jump_mib, bool is_settled) {
    if (count_ == 0) return 0;
    // Restless memory asks at every other reading, so the answer is kept for a while.
    if (is_settled || count_ > measured_at_ + readings_.size() / 4) measure();
    return usual_mib_ + std::max({jump_mib, 2 * usual_move_mib_, is_settled ? 0 : usual_mib_ / 2});
  }

 private:
  void measure() {
    std::vector<double> levels;
    std::vector<double> moves{0};
    for (std::uint64_t i = count_ - std::min<std::uint64_t>(count_, readings_.size()); i < count_; ++i) {
      const double mib = readings_[i % readings_.size()];
      if (!levels.empty()) moves.push_back(std::abs(mib - levels.back()));
      levels.push_back(mib);
    }
    usual_mib_ = upper_quartile(levels);
    usual_move_mib_ = upper_quartile(moves);
    measured_at_ = count_;
  }

  static double upper_quartile(std::vector<double>& values) {
    const auto quartile = values.begin() + (std::ssize(values) - 1) * 3 / 4;
    std::ranges::nth_element(values, quartile);
    return *quartile;
  }

  std::array<float, 128> readings_{};
  std::uint64_t count_ = 0;
  std::uint64_t measured_at_ = 0;
  double usual_mib_ = 0;
  double usual_move_mib_ = 0;
};

// Finds where a running job's memory jumps far above its usual level and soon comes back. These are not spikes: a rise
// that stays (a step), a rise on an empty or waiting card (a job starting), and a return from a dip.
class SpikeDetector final : public DetectorBase<SpikeDetector> {
 public:
  using DetectorBase::DetectorBase;

  void add(const Observation& seen, std::vector<Finding>& complete) override;
  void finish(const FinishedRun& run, Conclusions& conclusions) override;

 private:
  // A jump that has neither come back nor lasted long enough to be a step.
  struct Rise {
    double from_mib;
    double peak_mib;
    double least_peak_mib;
    Span level;  // the time before the jump in which the job had been running
    bool card_had_worked;
  };

  void close_rises(const SamplePosition& now, double used_mib, std::vector<Finding>& complete);
  void report(const Rise& rise, const SamplePosition& end, std::vector<Finding>& complete);
  double smallest_jump() const;

  std::vector<Rise> rises_;  // oldest first; a spike may come on top of an earlier rise that turns out to be a step
  RecentMemory recent_;
  std::optional<double> level_mib_;
  int settled_samples_ = 0;
  double total_mib_ = 0;
  SamplePosition occupied_since_;
  SamplePosition last_;
  bool has_worked_ = false;  // whether the card has computed since it was last empty
};

void SpikeDetector::add(const Observation& seen, std::vector<Finding>& complete) {
  const SamplePosition& now = seen.now;
  const auto& used = seen.used_mib;
  if (!used) return;
  total_mib_ = seen.total_mib.value_or(total_mib_);
  if (!level_mib_ || now.after_gap) {
    rises_.clear();
    level_mib_ = used;
    settled_samples_ = 0;
    occupied_since_ = now;
  }
  // A job that ends may leave a desktop or a notebook behind, so the card need not become empty.
  const bool job_ended = *used < kEmptyCardMib || (*used < small_use_mib(total_mib_) && *used < *level_mib_ / 4 &&
                                                   rises_.empty() && !seen.may_be_working());
  if (!rises_.empty()) close_rises(now, *used, complete);

  const double change = *used - *level_mib_;
  const bool jumped = std::abs(change) >= smallest_jump();
  const bool is_settled = settled_samples_ >= kSamplesToSettle;
  if (jumped && change > 0 && (is_settled || recent_.knows_habit()) && *level_mib_ >= kEmptyCardMib) {
    if (rises_.size() == kMostNestedRises) rises_.erase(rises_.begin());
    rises_.push_back(
        {*level_mib_, *used, recent_.least_peak(smallest_jump(), is_settled), {occupied_since_, now}, has_worked_});
  }
  if (!rises_.empty()) rises_.back().peak_mib = std::max(rises_.back().peak_mib, *used);
  // The level trails the readings, so that a jump which takes a few samples still counts as one.
  level_mib_ = jumped ? *used : *level_mib_ + change / 4;
  settled_samples_ = jumped ? 1 : settled_samples_ + 1;

  has_worked_ |= seen.may_be_working();
  recent_.add(*used);
  if (job_ended) {
    recent_.clear();
    occupied_since_ = now;
    has_worked_ = false;
  }
  last_ = now;
}

void SpikeDetector::finish(const FinishedRun& /*run*/, Conclusions& conclusions) {
  if (!rises_.empty() && is_sudden_end(rises_.back().level, last_)) report(rises_.back(), last_, conclusions.findings);
  rises_.clear();
}

void SpikeDetector::close_rises(const SamplePosition& now, double used_mib, std::vector<Finding>& complete) {
  std::erase_if(rises_, [&](const Rise& rise) { return !is_brief(rise.level, now); });
  // A rise has come back when two thirds of it are gone.
  const auto has_fallen = [&](const Rise& rise) {
    return used_mib <= rise.from_mib + (rise.peak_mib - rise.from_mib) / 3;
  };
  const auto outermost = std::ranges::find_if(rises_, has_fallen);
  if (outermost == rises_.end()) return;

  Rise fallen = *outermost;
  fallen.peak_mib = std::ranges::max_element(outermost, rises_.end(), {}, &Rise::peak_mib)->peak_mib;
  rises_.erase(outermost, rises_.end());

  const bool job_ended = used_mib < fallen.from_mib / 2;
  if (!job_ended || is_sudden_end(fallen.level, now)) report(fallen, now, complete);
}

void SpikeDetector::report(const Rise& rise, const SamplePosition& end, std::vector<Finding>& complete) {
  // If the card first computed during the rise, the rise was a whole job that ran beside a desktop or an idle notebook.
  if (!rise.card_had_worked && has_worked_) {
    has_worked_ = false;
    return;
  }
  if (rise.peak_mib < rise.least_peak_mib) return;
  complete.push_back({.kind = FindingKind::memory_spike,
                      .span = {rise.level.end, end},
                      .message = fmt::format("Memory spike to {} on {}", describe_mib(rise.peak_mib), scope().name()),
                      .evidence = fmt::format("Memory jumped from {} and stayed up for {}.",
                                              describe_mib(rise.from_mib), describe_length({rise.level.end, end})),
                      .advice =
                          "The peak decides whether the job fits. Look for an evaluation pass, a checkpoint or an "
                          "unusually large batch at this time.",
                      .figures = {{"peak_mib", rise.peak_mib}, {"from_mib", std::round(rise.from_mib)}},
                      .weight = rise.peak_mib});
}

// A jump is a fifth of the level or a tenth of the card or instance, whichever is less. It is never less than a
// fiftieth of the card or instance, nor less than an empty card holds.
double SpikeDetector::smallest_jump() const {
  const double share = total_mib_ > 0 ? std::min(*level_mib_ / 5, total_mib_ / 10) : *level_mib_ / 5;
  return std::max(std::max(share, total_mib_ / 50), kEmptyCardMib);
}

}  // namespace

std::unique_ptr<Detector> make_spike_detector(const Scope& scope) { return std::make_unique<SpikeDetector>(scope); }

}  // namespace gpuvane
