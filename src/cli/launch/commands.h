#pragma once

#include "cli/command.h"

namespace gpuvane {

Command bench_command();
Command run_command();
Command pick_command();
Command sweep_command();
Command submit_command();
Command jobs_command();
Command shell_init_command();

// These are for gpuvane itself to call, and no part of its interface.
Command shell_helper_command();
Command keep_job_command();
Command slurm_task_command();
Command hold_jobs_command();
Command wait_job_command();
Command submitted_task_command();

}  // namespace gpuvane
