#pragma once

// Reduces a stretch of a memory trace to a few levels, which are coarse enough to hide noise and outliers.

#include <span>
#include <vector>

#include "analysis/leak/memory_trace.h"
#include "analysis/stats/median.h"

namespace gpuvane {

struct MemoryLevel {
  double seconds;
  double mib;
};

// How several slices are reduced to one level.
enum class LevelMethod {
  typical,      // the median of their means, which is the least affected by noise
  typical_low,  // the median of their lows, which ignores frequent spikes
  floor,        // their lowest reading, which ignores the teeth of a sawtooth
};

// Divides the slices into `count` equal parts, and gives the level of each. There must be at least `count` slices.
std::vector<MemoryLevel> levels_of(std::span<const Slice> slices, std::size_t count, LevelMethod method);

// The least-squares line through three or more levels.
struct TrendLine {
  double mib_per_s = 0;
  double error = 0;      // the standard error of that slope
  double certainty = 0;  // the slope divided by that, where the scatter is at least that of rounding
  MemoryLevel centre{};

  double at(double seconds) const { return centre.mib + mib_per_s * (seconds - centre.seconds); }
};

TrendLine fit_line(std::span<const MemoryLevel> levels);

// The change in MiB from each level to the next.
std::vector<double> rises_of(std::span<const MemoryLevel> levels);

// The largest drop in MiB from any level to a later one.
double deepest_fall(std::span<const MemoryLevel> levels);

}  // namespace gpuvane
