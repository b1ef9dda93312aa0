#include "analysis/death/memory_climb.h"

#include <algorithm>

#include "analysis/leak/preallocation.h"
#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

constexpr Duration kClimbWindow = 10s;
constexpr Duration kClimbResolution = 100ms;
constexpr std::size_t kFewestClimbReadings = 5;

// A process that has run out of memory is gone within this time. One that lives longer at the top has room enough.
constexpr Duration kLongestAtTop = 1500ms;

// These are shares of the capacity.
constexpr double kSameLevel = 0.005;
constexpr double kLeastBeforeUnseenTop = 0.7;

// In a steady climb, no rise is less than this share of another.
constexpr double kLeastSteadyRise = 0.75;

}  // namespace

void MemoryClimb::add(Duration time, double used_mib, double capacity_mib) {
  capacity_mib_ = capacity_mib;
  if (!readings_.empty() && time < next_entry_) {
    if (used_mib >= readings_.back().mib) readings_.back() = {time, used_mib};
    return;
  }
  next_entry_ = time + kClimbResolution;
  readings_.push_back({time, used_mib});
  if (readings_.size() > kFewestClimbReadings && time - readings_.front().time > 2 * kClimbWindow)
    readings_.pop_front();
}

Duration MemoryClimb::earliest_recent(Duration end) const {
  const std::size_t count = readings_.size();
  const Duration step = count < 2 ? 0s : readings_[count - 1].time - readings_[count - 2].time;
  return end - std::max(kClimbWindow, 2 * step);
}

double MemoryClimb::peak_mib(Duration end) const {
  const Duration earliest = earliest_recent(end);
  double peak = 0;
  for (const Reading& reading : readings_) {
    if (reading.time >= earliest) peak = std::max(peak, reading.mib);
  }
  return peak;
}

std::optional<MemoryClimb::Climb> MemoryClimb::climb_to_limit(Duration end) const {
  const double peak = peak_mib(end);
  if (capacity_mib_ <= 0 || peak < kLeastBeforeUnseenTop * capacity_mib_) return std::nullopt;
  const double margin = kSameLevel * capacity_mib_;
  const auto is_at_top = [&](const Reading& reading) { return reading.mib >= peak - margin; };
  // A job that has been this high before, or that went on afterwards, did not die of it.
  const auto first = std::ranges::find_if(readings_, is_at_top);
  const auto last = std::ranges::find_if(readings_.rbegin(), readings_.rend(), is_at_top);
  const auto last_held = std::ranges::find_if(readings_.rbegin(), readings_.rend(),
                                              [&](const Reading& reading) { return reading.mib >= peak / 4; });
  if (last_held->time - first->time > kLongestAtTop) return std::nullopt;

  // One leap from an empty card is how memory is taken in advance.
  auto start = first;
  while (start != readings_.begin() && (start - 1)->mib >= small_use_mib(capacity_mib_) &&
         (start - 1)->mib < start->mib)
    --start;
  if (start == first) return std::nullopt;

  // So is one large step from a model's weights, in the middle of which a sample can fall. Three alike are a climb.
  const auto rise_before = [&](int steps) {
    return first - start > steps ? (first - steps)->mib - (first - steps - 1)->mib : 0;
  };
  const double largest = std::max(rise_before(0), rise_before(1));
  const bool is_steady = std::min({rise_before(0), rise_before(1), rise_before(2)}) >= kLeastSteadyRise * largest;
  if (largest >= kLeastPoolStep * capacity_mib_ && !is_steady) return std::nullopt;

  const Climb climb{start->mib, peak, first->time - start->time};
  if (peak >= kNearlyFull * capacity_mib_) return climb;

  // The top may lie between the last sample and the end, if the climb was steady and went on up to that sample.
  if (first - start < 2 || &*first != &*last) return std::nullopt;
  const Duration step = first->time - (first - 1)->time;
  const double rise = std::min(rise_before(0), rise_before(1));
  const double steps_left = std::min(to_seconds(end - first->time) / to_seconds(std::max(step, kClimbResolution)), 1.0);
  return peak + rise * steps_left >= (1 - 4 * kSameLevel) * capacity_mib_ ? std::optional(climb) : std::nullopt;
}

}  // namespace gpuvane
