#pragma once

#include "base/error.h"
#include "model/fleet.h"

namespace gpuvane {

// Whether the runs of `recordings` are the parts of one job that ran side by side, and not one host's runs in turn.
// They are if any two neighbours are of different hosts, or of different GPUs at the same time, as when each task of a
// Slurm step records its own cards. The source must finish each run before it starts the next, and is read only as far
// as is needed to tell.
Result<bool> ran_side_by_side(const RunSource& recordings);

}  // namespace gpuvane
