#pragma once

#include <string>

#include "base/time.h"

namespace gpuvane {

enum class DurationStyle {
  prose,                // "0.25 s", "42 s", "12 min 5 s", "3 h 20 min", "2 d 4 h"
  one_unit,             // "42 s", "12 min", "3 h": for a figure that changes while it is shown
  narrow,               // "250ms", "42s", "2m5s", "12m", "3h20m": for a column of a screen
  axis,                 // "0", "0.5s", "2m 30s", "1d 6h": exact, for the ticks of a chart
  stopwatch,            // "0:42", "12:05", "3:20:00"
  minutes_and_seconds,  // "200 minutes 0 seconds (3 h 20 min)": the heading of a summary, which scripts read
};

std::string format_duration(Duration duration, DurationStyle style = DurationStyle::prose);

}  // namespace gpuvane
