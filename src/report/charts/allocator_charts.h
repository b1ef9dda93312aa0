#pragma once

#include <functional>

#include "report/charts/chart.h"

namespace gpuvane::charts {

// Adds allocated against reserved memory, and live tensors by line, as far as --probe reported them. `flags_of` gives
// the marks for a GPU's lane.
void add_allocator_charts(ChartSet& set, const Summary& summary, const RunSeries& series,
                          const std::function<std::vector<Flag>(int gpu)>& flags_of);

}  // namespace gpuvane::charts
