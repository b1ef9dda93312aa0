#include "analysis/leak/levels.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

// Readings are whole MiB, so the scatter around a line is never taken to be less than this.
constexpr double kLeastScatterMib = 0.5;

MemoryLevel level_of(std::span<const Slice> part, LevelMethod method) {
  if (method == LevelMethod::floor) {
    const Slice& lowest = *std::ranges::min_element(part, {}, &Slice::low);
    return {to_seconds(lowest.elapsed), lowest.low};
  }
  std::vector<double> values(part.size());
  std::ranges::transform(part, values.begin(), method == LevelMethod::typical ? &Slice::mean : &Slice::low);
  return {to_seconds(part[(part.size() - 1) / 2].elapsed), median(std::move(values))};
}

}  // namespace

std::vector<MemoryLevel> levels_of(std::span<const Slice> slices, std::size_t count, LevelMethod method) {
  std::vector<MemoryLevel> levels(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = i * slices.size() / count;
    levels[i] = level_of(slices.subspan(first, (i + 1) * slices.size() / count - first), method);
  }
  return levels;
}

TrendLine fit_line(std::span<const MemoryLevel> levels) {
  const auto count = static_cast<double>(levels.size());
  TrendLine line;
  for (const MemoryLevel& level : levels) {
    line.centre.seconds += level.seconds / count;
    line.centre.mib += level.mib / count;
  }
  double spread = 0;
  double covariance = 0;
  for (const MemoryLevel& level : levels) {
    const double offset = level.seconds - line.centre.seconds;
    spread += offset * offset;
    covariance += offset * (level.mib - line.centre.mib);
  }
  if (spread == 0) return line;
  line.mib_per_s = covariance / spread;

  double squares = 0;
  for (const MemoryLevel& level : levels) squares += std::pow(level.mib - line.at(level.seconds), 2);
  line.error = std::sqrt(squares / (count - 2) / spread);
  line.certainty = line.mib_per_s * std::sqrt(spread) / std::max(std::sqrt(squares / (count - 2)), kLeastScatterMib);
  return line;
}

std::vector<double> rises_of(std::span<const MemoryLevel> levels) {
  std::vector<double> rises;
  for (std::size_t i = 1; i < levels.size(); ++i) rises.push_back(levels[i].mib - levels[i - 1].mib);
  return rises;
}

double deepest_fall(std::span<const MemoryLevel> levels) {
  double peak = 0;
  double fall = 0;
  for (const MemoryLevel& level : levels) {
    peak = std::max(peak, level.mib);
    fall = std::max(fall, peak - level.mib);
  }
  return fall;
}

}  // namespace gpuvane
