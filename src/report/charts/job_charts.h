#pragma once

#include "report/charts/chart.h"

namespace gpuvane::charts {

// Adds the job's CPU, stacked by role, and its host memory, as far as they were read. `memory_flags` mark the latter.
void add_job_charts(ChartSet& set, const JobSeries& job, std::vector<Flag> memory_flags);

}  // namespace gpuvane::charts
