#pragma once

// `srun gpuvane monitor -o 'run-%h.gpv' -- …` starts a monitor for each task, but wants a recording for each node.

#include <string>

#include "cli/monitor/settings.h"

namespace gpuvane {

// Slurm's name for this node, if we run in a job; else the host's.
std::string node_name();

// Fills in %h (the node), %t (the task's rank), %j (the job) and %% in the output paths. Gives false if this task
// should not monitor, because the first on its node does so for all.
Result<bool> settle_outputs(MonitorSettings& settings);

}  // namespace gpuvane
