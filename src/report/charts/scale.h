#pragma once

// Chooses the ticks of the axes, and their labels.

#include <string>
#include <string_view>
#include <vector>

namespace gpuvane::charts {

struct Tick {
  double at = 0;
  std::string label;
};

// A vertical axis, from its first tick to its last.
struct Scale {
  std::vector<Tick> ticks;

  double bottom() const { return ticks.front().at; }
  double top() const { return ticks.back().at; }

  // How high a value lies, from 0 at the bottom to 1 at the top. A value outside the scale is put at its edge.
  double share(double value) const;
};

// Round numbers that enclose the range in about four steps. Large amounts of MiB are divided in GiB.
Scale enclosing_scale(double low, double high, std::string_view unit);

// "0", "30m", "1h", "1h 30m", or plain numbers of samples. html/axis.js does the same for a zoomed view.
std::vector<Tick> time_ticks(double length, bool is_timed);

}  // namespace gpuvane::charts
