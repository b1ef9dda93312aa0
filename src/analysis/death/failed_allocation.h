#pragma once

#include "analysis/findings/finding.h"
#include "model/probe.h"

namespace gpuvane {

// Adds to a `died` of `gpu_oom` what was asked for and where, which lines held the most, and whether fragmentation was
// the cause. The finding's advice stays unless there is a better one.
void explain_failed_allocation(const FailedAllocation& failure, bool has_leaked, Finding& finding);

}  // namespace gpuvane
