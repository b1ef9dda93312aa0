#pragma once

#include <span>

#include "analysis/hang/hung_ranks.h"
#include "analysis/hang/progress_watch.h"

namespace gpuvane {

// Puts into a `hung` finding the stacks of the ranks, and if some are the odd ones out, who they are and where.
void name_suspects(const JobSample& job, std::span<const HungRank> ranks, const ProgressWatch& progress,
                   Finding& finding);

}  // namespace gpuvane
