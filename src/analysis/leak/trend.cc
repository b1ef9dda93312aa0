#include "analysis/leak/trend.h"

#include <algorithm>
#include <cmath>

#include "analysis/leak/levels.h"

namespace gpuvane {
namespace {

constexpr std::size_t kFewestTrendLevels = 5;
constexpr std::size_t kMostTrendLevels = 10;

// The span also has the time in which a job lay at the ceiling, or exited.
double seconds_of_growth(const Growth& growth) {
  const double whole = to_seconds(growth.span.nominal_duration());
  return growth.mib_per_s > 0 ? std::min((growth.to_mib - growth.from_mib) / growth.mib_per_s, whole) : whole;
}

Trend trend_of(std::span<const MemoryLevel> levels) {
  const TrendLine line = fit_line(levels);
  return {line.mib_per_s, line.error};
}

}  // namespace

std::span<const Slice> slices_during(const MemoryTrace& trace, const Growth& growth) {
  const Duration from = growth.span.start.nominal_elapsed();
  const auto slices = trace.slices();
  const auto first = std::ranges::lower_bound(slices, from, {}, &Slice::elapsed);
  const Duration to = from + from_seconds(std::max(seconds_of_growth(growth), 0.0));
  return {first, std::ranges::upper_bound(first, slices.end(), to, {}, &Slice::elapsed)};
}

Growth last_part_of(const Growth& growth) {
  constexpr double kLeftOut = 2.0 / 3;
  Growth part = growth;
  part.span.start.elapsed = growth.span.start.nominal_elapsed() + from_seconds(kLeftOut * seconds_of_growth(growth));
  part.from_mib = std::lerp(growth.from_mib, growth.to_mib, kLeftOut);
  return part;
}

std::optional<Trend> trend_during(const MemoryTrace& trace, const Growth& growth) {
  const auto slices = slices_during(trace, growth);
  if (slices.size() < kFewestTrendLevels ||
      to_seconds(slices.back().elapsed - slices.front().elapsed) < seconds_of_growth(growth) / 2)
    return std::nullopt;
  // Readings fall at any point of a step. The way of reducing them that leaves the least scatter has best removed the
  // step's own tensors.
  const std::size_t parts = std::min(slices.size(), kMostTrendLevels);
  return std::ranges::min({trend_of(levels_of(slices, parts, LevelMethod::typical)),
                           trend_of(levels_of(slices, parts, LevelMethod::typical_low)),
                           trend_of(levels_of(slices, parts, LevelMethod::floor)),
                           trend_of(levels_of(slices, kFewestTrendLevels, LevelMethod::floor))},
                          {}, &Trend::error);
}

}  // namespace gpuvane
