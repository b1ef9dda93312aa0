#include "report/charts/scale.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/duration_text.h"
#include "base/units.h"

namespace gpuvane::charts {
namespace {

constexpr double kMibPerGib = 1024;
constexpr double kSecondsPerDay = 86'400;
constexpr int kMostTimeSteps = 8;

// Rounds `least` up to 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

double clock_step(double least) {
  constexpr auto kSteps =
      std::to_array<double>({10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10'800, 21'600, 43'200, 86'400});
  if (least <= kSteps.front()) return round_step(std::max(least, 0.001));
  if (least > kSteps.back()) return round_step(least / kSecondsPerDay) * kSecondsPerDay;
  return *std::ranges::lower_bound(kSteps, least);
}

}  // namespace

double Scale::share(double value) const { return std::clamp((value - bottom()) / (top() - bottom()), 0.0, 1.0); }

Scale enclosing_scale(double low, double high, std::string_view unit) {
  const bool in_gib = unit == "MiB" && high - low > 4 * kMibPerGib;
  const double size = in_gib ? kMibPerGib : 1;
  const double step = size * round_step(std::max((high - low) / size / 5, 1.0));
  Scale scale;
  for (double at = std::floor(low / step) * step; scale.ticks.size() < 2 || scale.top() < high; at += step) {
    scale.ticks.push_back({at, with_unit(at / size, in_gib ? "GiB" : unit)});
  }
  return scale;
}

std::vector<Tick> time_ticks(double length, bool is_timed) {
  const double step =
      is_timed ? clock_step(length / kMostTimeSteps) : round_step(std::max(length / kMostTimeSteps, 1.0));
  std::vector<Tick> ticks;
  for (int i = 0; i * step <= length; ++i) {
    ticks.push_back(
        {i * step, is_timed ? format_duration(from_seconds(i * step), DurationStyle::axis) : format_number(i * step)});
  }
  return ticks;
}

}  // namespace gpuvane::charts
