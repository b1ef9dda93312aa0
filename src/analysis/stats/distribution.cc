#include "analysis/stats/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>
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

void Distribution::add(double value) {
  ++count_;
  sum_ += value;
  if (!ring_.empty() && (std::max(max_, value) - std::min(min_, value)) * steps_per_unit_ > kMostSteps) {
    coarsen(value);
  }
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
  if (!ring_.empty()) return count_on_grid(value, 1);

  count_exactly(value, 1);
  if (used_slots_ > kMostBins) return coarsen(value);
  if (2 * used_slots_ <= slots_.size()) return;
  used_slots_ = 0;
  for (const Bin& bin : std::exchange(slots_, std::vector<Bin>(2 * slots_.size()))) {
    if (bin.count > 0) count_exactly(bin.value, bin.count);
  }
}

Stats Distribution::stats() const {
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

void Distribution::count_exactly(double value, std::uint64_t count) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash(value) >> std::countl_zero(mask);
  while (slots_[slot].count > 0 && slots_[slot].value != value) slot = (slot + 1) & mask;
  if (slots_[slot].count == 0) ++used_slots_;
  slots_[slot].value = value;
  slots_[slot].count += count;
}

void Distribution::count_on_grid(double value, std::uint64_t count) { ring_[step_of(value) % kMostBins] += count; }

void Distribution::coarsen(double newest) {
  const std::vector<Bin> counted = bins();
  // The step is a power of two, so that whole numbers stay whole. Dividing before subtracting avoids an overflow.
  const double least_step = std::max(max_, newest) / kMostSteps - std::min(min_, newest) / kMostSteps;
  steps_per_unit_ = std::exp2(-std::ceil(std::log2(std::max(least_step, std::numeric_limits<double>::min()))));
  slots_ = std::vector<Bin>();
  ring_.assign(kMostBins, 0);
  for (const Bin& bin : counted) count_on_grid(bin.value, bin.count);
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
