#include "analysis/detectors/spike_detector.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr int kSamplesToSettle = 3;
constexpr std::uint64_t kAlwaysBriefSamples = 5;
constexpr Duration kLongestSpike = 5min;
constexpr Duration kLongestFinalSpike = 10s;
constexpr std::size_t kMostNestedRises = 16;

// Whether a rise from `level` that lasts until `end` is short beside what came before.
bool is_brief(const Span& level, const SamplePosition& end) {
  const Span risen{level.end, end};
  return risen.samples() <= kAlwaysBriefSamples ||
         (risen.samples() <= level.samples() && risen.nominal_duration() <= kLongestSpike);
}

// For a rise that the end of the job or of the run cut short. It may have been a step, so it must be briefer still.
bool is_sudden_end(const Span& level, const SamplePosition& end) {
  const Span risen{level.end, end};
  return level.samples() >= 10 * std::max<std::uint64_t>(risen.samples(), 1) &&
         (risen.samples() <= kAlwaysBriefSamples || risen.nominal_duration() <= kLongestFinalSpike);
}

}  // namespace

void SpikeDetector::add(const SamplePosition& now, const Metrics& metrics) {
  auto used = metrics.number(Field::memory_used_mib);
  if (!used) return;
  total_mib_ = capacity_mib(metrics).value_or(total_mib_);
  if (!level_mib_ || now.after_gap) {
    rises_.clear();
    level_mib_ = used;
    settled_samples_ = 0;
    occupied_since_ = now;
  }
  if (!rises_.empty()) close_rises(now, *used);

  const double change = *used - *level_mib_;
  const bool jumped = std::abs(change) >= smallest_jump();
  if (jumped && change > 0 && settled_samples_ >= kSamplesToSettle && *level_mib_ >= kEmptyCardMib) {
    if (rises_.size() == kMostNestedRises) rises_.erase(rises_.begin());
    rises_.push_back({*level_mib_, *used, {occupied_since_, now}, has_worked_});
  }
  if (!rises_.empty()) rises_.back().peak_mib = std::max(rises_.back().peak_mib, *used);
  // The level trails the readings, so that a jump which takes a few samples still counts as one.
  level_mib_ = jumped ? *used : *level_mib_ + change / 4;
  settled_samples_ = jumped ? 1 : settled_samples_ + 1;

  has_worked_ |= metrics.number(Field::utilization_percent).value_or(100) >= kWorkingPercent;
  if (*used < kEmptyCardMib) {
    occupied_since_ = now;
    has_worked_ = false;
  }
  last_ = now;
}

void SpikeDetector::finish() {
  if (!rises_.empty() && is_sudden_end(rises_.back().level, last_)) report(rises_.back(), last_);
  rises_.clear();
}

void SpikeDetector::close_rises(const SamplePosition& now, double used_mib) {
  std::erase_if(rises_, [&](const Rise& rise) { return !is_brief(rise.level, now); });
  const auto has_fallen = [&](const Rise& rise) {
    return used_mib <= rise.from_mib + (rise.peak_mib - rise.from_mib) / 3;
  };
  const auto outermost = std::ranges::find_if(rises_, has_fallen);
  if (outermost == rises_.end()) return;

  Rise fallen = *outermost;
  fallen.peak_mib = std::ranges::max_element(outermost, rises_.end(), {}, &Rise::peak_mib)->peak_mib;
  rises_.erase(outermost, rises_.end());

  const bool job_ended = used_mib < fallen.from_mib / 2;
  if (!job_ended || is_sudden_end(fallen.level, now)) report(fallen, now);
}

void SpikeDetector::report(const Rise& rise, const SamplePosition& end) {
  // Memory that came with the card's first work was a job of its own, beside a desktop or an idle notebook.
  if (!rise.card_had_worked && has_worked_) {
    has_worked_ = false;
    return;
  }
  log_.add({.kind = FindingKind::memory_spike,
            .gpu = gpu_,
            .span = {rise.level.end, end},
            .message = fmt::format("Memory spike to {} on GPU {}", describe_mib(rise.peak_mib), gpu_),
            .evidence = fmt::format("Memory jumped from a settled {} and stayed up for {}.",
                                    describe_mib(rise.from_mib), describe_length({rise.level.end, end})),
            .advice = "The peak decides whether the job fits. Look for an evaluation pass, a checkpoint or an "
                      "unusually large batch at this time.",
            .figures = {{"peak_mib", rise.peak_mib}, {"from_mib", std::round(rise.from_mib)}},
            .weight = rise.peak_mib});
}

// A fifth of the level or a tenth of the card, whichever is less, and never a trifle.
double SpikeDetector::smallest_jump() const {
  const double share = total_mib_ > 0 ? std::min(*level_mib_ / 5, total_mib_ / 10) : *level_mib_ / 5;
  return std::max(std::max(share, total_mib_ / 50), kEmptyCardMib);
}

}  // namespace gpuvane
