#pragma once

// --fail-on in `compare`. It checks the figures that the comparison shows, which are the job's own where they can be.

#include <vector>

#include "analysis/checks/check.h"
#include "analysis/checks/comparison.h"

namespace gpuvane {

// Checks one run, whose changes are from the first. A run with a flaw passes no check, and no change from it does.
CheckOutcome check_compared_run(const std::vector<Check>& checks, const Comparison& comparison, std::size_t run);

}  // namespace gpuvane
