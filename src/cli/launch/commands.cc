#include "cli/launch/commands.h"

namespace gpuvane {

std::vector<Command> launch_commands() {
  return {bench_command(),     run_command(),        submit_command(),        pick_command(),     sweep_command(),
          jobs_command(),      shell_init_command(), shell_helper_command(),  keep_job_command(), slurm_task_command(),
          hold_jobs_command(), wait_job_command(),   submitted_task_command()};
}

}  // namespace gpuvane
