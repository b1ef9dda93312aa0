#include "importers/log_clock.h"

#include "model/stored_limits.h"

namespace gpuvane::importers {
namespace {

using Origin = Timestamp::Origin;

// When several programs write one log, their rows can be this far out of order although the clock is right.
constexpr Duration kJitter = 5s;

std::optional<Duration> period_of(Origin origin) {
  if (origin == Origin::midnight) return 24h;
  if (origin == Origin::full_hour) return 1h;
  return std::nullopt;
}

}  // namespace

LogClock::LogClock(std::optional<Duration> interval) : interval_(interval) { tzset(); }

void LogClock::stamp(Frame& frame, const std::optional<Timestamp>& written) {
  frame.time.reset();
  if (written) {
    const Timestamp now = written->origin == Origin::local_epoch ? to_utc(written->offset) : *written;
    if (now.origin == Origin::utc_epoch) frame.time = WallTime(now.offset);
    const Duration step = step_to(now);
    elapsed_ = std::min(elapsed_.value_or(0s) + step, kLongestRun);
  } else if (interval_) {
    elapsed_ = elapsed_ ? std::min(*elapsed_ + *interval_, kLongestRun) : 0s;
    latest_.reset();
  }
  frame.elapsed = elapsed_;
}

Timestamp LogClock::to_utc(Duration local) {
  if (quarter_hour_ != local / 15min) {
    quarter_hour_ = local / 15min;
    // When summer time ends, one local hour comes twice. A time in it is taken to be in the first pass, unless that
    // would make the log go back in time.
    const Duration before = zone_offset_at(local - 24h);
    const Duration after = zone_offset_at(local + 24h);
    const bool before_fits = zone_offset_at(local - before) == before;
    const bool after_fits = zone_offset_at(local - after) == after;
    const bool goes_back = latest_ && local - before < latest_->offset - kJitter;
    zone_offset_ = after_fits && (!before_fits || goes_back) ? after : before;
  }
  return {Origin::utc_epoch, local - zone_offset_};
}

Duration LogClock::step_to(const Timestamp& now) {
  const bool comparable = latest_ && latest_->origin == now.origin;
  const Duration step = comparable ? now.offset - latest_->offset : 0s;
  if (step < 0s && step >= -kJitter) return 0s;
  if (step < 0s && is_covered(now)) {
    ++steps_back_;
    return 0s;
  }
  latest_ = now;
  if (!comparable || step < 0s) covered_from_ = now.offset;
  if (step >= 0s) return step;
  // A time without a date that falls by more than half a day (or half an hour) has wrapped round.
  if (const auto period = period_of(now.origin); period && step < -*period / 2) return std::max(step + *period, {});
  ++steps_back_;
  return 0s;
}

// When two loggers write one file, each in blocks, its times keep going back over a stretch that has been counted.
// After any other step back, the time counts on from there. A step of an hour is the end of summer time in another
// zone.
bool LogClock::is_covered(const Timestamp& now) const {
  const Duration back = latest_->offset - now.offset;
  const Duration head_start = std::min<Duration>(latest_->offset - covered_from_, 1min);  // of the other logger
  if (now.offset < covered_from_ - head_start) return false;
  if (now.origin == Origin::midnight) return back < 10min;
  return now.origin == Origin::utc_epoch && (back < 55min || back > 1h);
}

}  // namespace gpuvane::importers
