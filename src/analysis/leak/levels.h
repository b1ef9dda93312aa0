#pragma once

// A stretch of a memory trace as a few levels, which is coarse enough to hide noise and outliers.

#include <span>
#include <vector>

#include "analysis/leak/memory_trace.h"

namespace gpuvane {

struct Level {
  double seconds;
  double mib;
};

// How some slices come to one level.
enum class View {
  typical,      // the median of their means, which sees furthest through noise
  typical_low,  // the median of their lows, which ignores frequent spikes
  floor,        // their lowest reading, which ignores the teeth of a sawtooth
};

// Divides the slices, of which there must be at least `count`, into equal parts.
std::vector<Level> levels_of(std::span<const Slice> slices, std::size_t count, View view);

// The least-squares line through three or more levels.
struct Line {
  double mib_per_s = 0;
  double certainty = 0;  // the slope in standard errors
  Level centre{};

  double at(double seconds) const { return centre.mib + mib_per_s * (seconds - centre.seconds); }
};

Line fit_line(std::span<const Level> levels);

// From each level to the next.
std::vector<double> rises_of(std::span<const Level> levels);

double deepest_fall(std::span<const Level> levels);

// The lower of the middle two, so that a step never yields a value halfway up.
double median(std::vector<double> values);

}  // namespace gpuvane
