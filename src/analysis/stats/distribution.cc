#include "analysis/stats/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace gpuvane {
namespace {

// The steps of the grid that the range of values may span. Rounding can add two more at each end.
constexpr double kMostSteps = Distribution::kMostBins - 4;

// Most values are small integers, which Fibonacci hashing spreads without collisions. The addition turns the number
// into fixed point, and the rotation moves its whole part to the low bits.
std::uint64_t hash(double value) {
  return std::rotr(std::bit_cast<std::uint64_t>(value + 0x1.8p32), 20) * 0x9E3779B97F4A7C15;
}

}  // namespace

// All the bins are found before any is changed, so that the search for one need not wait for the write to the one
// before.
void Distribution::count_waiting() {
  const auto values = std::span(waiting_).first(std::exchange(waiting_count_, 0));
  const double min = std::min(min_, std::ranges::min(values));
  const double max = std::max(max_, std::ranges::max(values));
  if (!ring_.empty() && (max - min) * steps_per_unit_ > kMostSteps) coarsen(min, max);
  min_ = min;
  max_ = max;
  count_ += values.size();
  sum_ = std::accumulate(values.begin(), values.end(), sum_);

  std::array<std::uint64_t*, kMostWaiting> counts{};
  for (std::size_t i = 0; i < values.size(); ++i)
    counts[i] = ring_.empty() ? &slots_[find_slot(values[i])].count : &grid_count(values[i]);
  std::size_t new_values = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (*counts[i] > 0) {
      ++*counts[i];
    } else {
      values[new_values++] = values[i];
    }
  }
  for (const double value : values.first(new_values)) count_new_value(value);
}

void Distribution::count_new_value(double value) {
  if (!ring_.empty()) {
    ++grid_count(value);
    return;
  }
  count_exactly(value, 1);
  if (used_slots_ > kMostBins) return coarsen(min_, max_);
  if (2 * used_slots_ <= slots_.size()) return;
  used_slots_ = 0;
  for (const Bin& bin : std::exchange(slots_, std::vector<Bin>(2 * slots_.size()))) {
    if (bin.count > 0) count_exactly(bin.value, bin.count);
  }
}

Stats Distribution::stats() const {
  if (waiting_count_ > 0) {
    Distribution counted = *this;
    counted.count_waiting();
    return counted.stats();
  }
  if (count_ == 0) return {};
  std::vector<Bin> sorted = bins();
  std::ranges::sort(sorted, {}, &Bin::value);
  const auto value_at = [&](double rank) {
    double passed = 0;
    for (const Bin& bin : sorted) {
      passed += static_cast<double>(bin.count);
      if (rank < passed) return bin.value;
    }
    return sorted.back().value;
  };
  const auto percentile = [&](double share) {
    const double rank = share * static_cast<double>(count_ - 1);
    const double below = std::floor(rank);
    return std::clamp(std::lerp(value_at(below), value_at(below + 1), rank - below), min_, max_);
  };
  return {count_, sum_ / static_cast<double>(count_), min_, max_, percentile(0.5), percentile(0.95)};
}

// Gives the value's slot, or else the empty one where it belongs.
inline std::size_t Distribution::find_slot(double value) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash(value) >> std::countl_zero(mask);
  while (slots_[slot].count > 0 && slots_[slot].value != value) slot = (slot + 1) & mask;
  return slot;
}

void Distribution::count_exactly(double value, std::uint64_t count) {
  const std::size_t slot = find_slot(value);
  if (slots_[slot].count == 0) ++used_slots_;
  slots_[slot].value = value;
  slots_[slot].count += count;
}

void Distribution::coarsen(double min, double max) {
  const std::vector<Bin> counted = bins();
  // The step is a power of two, so that whole numbers stay whole. Dividing before subtracting avoids an overflow.
  const double least_step = max / kMostSteps - min / kMostSteps;
  steps_per_unit_ = std::exp2(-std::ceil(std::log2(std::max(least_step, std::numeric_limits<double>::min()))));
  slots_ = std::vector<Bin>();
  ring_.assign(kMostBins, 0);
  for (const Bin& bin : counted) grid_count(bin.value) += bin.count;
}

std::int64_t Distribution::step_of(double value) const {
  return static_cast<std::int64_t>(std::rint(value * steps_per_unit_));
}

std::vector<Distribution::Bin> Distribution::bins() const {
  std::vector<Bin> bins;
  std::ranges::copy_if(slots_, std::back_inserter(bins), [](const Bin& bin) { return bin.count > 0; });
  // Rounding twice can leave a count one step below that of the minimum.
  const std::int64_t first = step_of(min_) - 1;
  for (std::int64_t step = first; step < first + std::ssize(ring_); ++step) {
    const std::uint64_t count = ring_[step % kMostBins];
    if (count > 0) bins.push_back({static_cast<double>(step) / steps_per_unit_, count});
  }
  return bins;
}

}  // namespace gpuvane
