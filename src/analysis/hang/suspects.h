#pragma once

#include <span>

#include "analysis/hang/progress_watch.h"

namespace gpuvane {

// A process that feeds a card of a job that hangs.
struct HungRank {
  const JobProcess* process;
  bool has_stuck_card;
};

// Puts into a `hung` finding the stacks of the ranks, and if some are the odd ones out, who they are and where.
void name_suspects(const JobSample& job, std::span<const HungRank> ranks, const ProgressWatch& progress,
                   Finding& finding);

}  // namespace gpuvane
