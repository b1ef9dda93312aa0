#include "analysis/leak/leak_watch.h"

#include <algorithm>
#include <utility>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr Duration kLongestLoading = 10min;

// Copying weights shows as a blip of utilization now and then. Work is this many readings among the first samples.
constexpr std::uint64_t kFewestWorkingReadings = 3;
constexpr std::uint64_t kFirstSamplesOfWork = 10;

}  // namespace

std::optional<double> Leak::mib_per_min() const {
  return growth.span.duration() ? std::optional(growth.mib_per_s * 60) : std::nullopt;
}

std::optional<double> Leak::seconds_to_full() const {
  return growth.span.duration() && left_mib ? std::optional(*left_mib / growth.mib_per_s) : std::nullopt;
}

void LeakWatch::add(const SamplePosition& now, const MemoryReading& reading) {
  // Live memory that falls was given back, where a card's falls because a job has ended.
  if (place_ != MemoryPlace::allocator && trace_.is_of_another_job(reading.mib)) end_job();
  if (trace_.readings() == 0) started_ = now.nominal_elapsed();
  trace_.add(now, reading.mib);
  follow_phases(reading.mib + reading.unlisted_mib, reading.phase);
  follow_work(now, reading.computes);
  latest_time_ = now.nominal_elapsed();
  latest_mib_ = reading.mib;
  if (ceiling_mib_ != reading.ceiling_mib) ceiling_mib_ = reading.ceiling_mib;  // comparing is quicker than copying
}

void LeakWatch::follow_phases(double mib, std::string_view phase) {
  if (mib == phases_.height_mib()) return;
  const bool falls = mib < phases_.height_mib();
  if (falls && !is_falling_) phases_before_exit_ = phases_;
  is_falling_ = falls;
  phases_.add(mib, phase);
}

void LeakWatch::follow_work(const SamplePosition& now, bool computes) {
  if (working_readings_ >= kFewestWorkingReadings) return;
  if (works_since_ && now.sample - works_since_->sample >= kFirstSamplesOfWork) {
    works_since_.reset();
    working_readings_ = 0;
  }
  if (!computes) return;
  if (!works_since_) works_since_ = now;
  ++working_readings_;
}

void LeakWatch::end_job() {
  const auto growth = find_growth(trace_, ceiling_mib_, place_);
  const auto leak = leak_of(growth);
  // A job that spent its time on loading has not yet shown whether it leaks.
  const bool only_loaded = growth && (!leak || leak->may_be_loading);
  const bool is_job = trace_.peak_mib() >= kEmptyCardMib;
  held_a_job_ |= is_job;
  (is_job ? judged_a_job_ : judged_a_wait_) |= is_long_enough_to_judge(trace_, place_) && !only_loaded;
  is_in_doubt_ |= !growth && place_ == MemoryPlace::card && needs_longer_to_judge(trace_);
  keep_worse(worst_leak_, leak);
  trace_.clear();
  works_since_.reset();
  working_readings_ = 0;
  present_leak_.reset();
  next_judgement_ = 0;
}

const std::optional<Leak>& LeakWatch::present_leak() const {
  if (trace_.readings() >= next_judgement_ || (present_leak_ && latest_time_ - judged_at_ >= 1min)) {
    judged_at_ = latest_time_;
    next_judgement_ = trace_.readings() + trace_.readings() / 32 + 1;
    present_leak_ = leak_of(find_growth(trace_, ceiling_mib_, place_));
  }
  return present_leak_;
}

bool LeakWatch::was_loading(const Growth& growth) const {
  if (!works_since_ || works_since_->nominal_elapsed() - started_ > kLongestLoading) return false;
  return 2 * Span{*works_since_, growth.span.end}.nominal_duration() < growth.span.nominal_duration();
}

std::optional<Leak> LeakWatch::leak_of(const std::optional<Growth>& growth) const {
  if (!growth || was_loading(*growth)) return std::nullopt;
  Leak leak{.growth = *growth,
            .phase = (is_falling_ ? phases_before_exit_ : phases_).main_phase(growth->from_mib, growth->to_mib),
            .may_be_loading = !works_since_ && latest_time_ - started_ <= kLongestLoading};
  if (ceiling_mib_) leak.left_mib = growth->filled_card ? 0 : std::max(*ceiling_mib_ - growth->latest_mib, 0.0);
  return leak;
}

void keep_worse(std::optional<Leak>& worst, const std::optional<Leak>& leak) {
  const auto badness = [](const Leak& each) { return std::pair(!each.may_be_loading, each.gain_mib()); };
  if (leak && (!worst || badness(*leak) > badness(*worst))) worst = leak;
}

}  // namespace gpuvane
