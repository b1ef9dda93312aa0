#pragma once

// The thresholds of --fail-on, on groups of runs. One trips only if its whole interval is past the limit, and is a
// doubt if the interval lies on both sides.

#include <vector>

#include "analysis/checks/check.h"
#include "analysis/groups/group_comparison.h"

namespace gpuvane {

// Checks each group after the first, or the only one. A threshold finds its measure by name or key. Checks on a kind of
// finding or on a share of the card are about single runs, and are left to the caller.
CheckOutcome evaluate_group_checks(const std::vector<Check>& checks, const GroupComparison& comparison);

}  // namespace gpuvane
