#include "cli/launch/commands.h"

namespace gpuvane {

std::vector<Command> launch_commands() {
  return {run_command(),       submit_command(),     sweep_command(),         jobs_command(),     pick_command(),
          bench_command(),     shell_init_command(), shell_helper_command(),  keep_job_command(), slurm_task_command(),
          hold_jobs_command(), wait_job_command(),   submitted_task_command()};
}

}  // namespace gpuvane
