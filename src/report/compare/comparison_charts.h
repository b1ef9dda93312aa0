#pragma once

#include <span>
#include <vector>

#include "analysis/checks/measure.h"
#include "report/charts/chart.h"

namespace gpuvane::charts {

// The runs laid over each other, with each one's phases and findings. The findings are numbered from 1 through all of
// `runs`, in their order. `memory` says whose memory is drawn.
ChartSet chart_comparison(std::span<const ChartedRun> runs, Whose memory);

}  // namespace gpuvane::charts
