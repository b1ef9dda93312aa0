#pragma once

// Under Slurm, a sweep has the same journal as on one machine, but Slurm takes the place of admission. This launcher
// submits job arrays (client.h). Each task runs one job and writes a file of records (task.h), and the tracker copies
// those into the journal (tracker.h).

#include "launch/slurm/client.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/progress.h"

namespace gpuvane::slurm {

// Submits what is left of a sweep and follows it, as run_sweep() does on one machine. `pattern` is the request for
// every array, whose size and dependency are filled in here. No other thread may be running.
Result<SweepResult> run_sweep(SweepFolder& folder, const ArrayRequest& pattern, bool fails_fast,
                              SweepObserver& observer);

}  // namespace gpuvane::slurm
