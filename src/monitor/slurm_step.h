#pragma once

// `srun gpuvane monitor -o 'run-%h.gpv' -- …` starts gpuvane once for each task, but asks for one recording for each
// node. So the first task on a node monitors all of that node's tasks, and the others only run their command.

#include <string>

#include "monitor/settings.h"

namespace gpuvane {

// Returns Slurm's name for this node inside a Slurm job, and the host's name otherwise.
std::string node_name();

enum class TaskRole { monitors, only_runs_command };

// Fills in %h (the node), %t (the task's rank), %j (the job) and %% in the output paths, and decides what this task
// does. Outside Slurm, it always monitors.
Result<TaskRole> resolve_output_paths(MonitorSettings& settings);

}  // namespace gpuvane
