#pragma once

// Runs Slurm's own commands, which are its only stable interface. None of them needs the accounting database.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/sweep/journal/state.h"

namespace gpuvane::slurm {

enum class TaskState { queued, running, cancelled, timed_out, failed, lost, completed };

struct ArrayTask {
  std::string array_id;
  TaskState state = TaskState::queued;

  bool is_over() const { return state != TaskState::queued && state != TaskState::running; }
};

// Tasks by the tag of their array, which ends its job name, and their index. Slurm forgets a task minutes after its
// end.
using TasksByTag = std::map<std::pair<std::string, std::size_t>, ArrayTask>;

// Lines of "<array id>|<index>|<state>|<name>".
TasksByTag parse_queue(std::string_view text);
Result<TasksByTag> read_queue();

// From `scontrol show config`.
std::optional<std::size_t> parse_largest_array(std::string_view configuration);
Result<std::size_t> read_largest_array();

struct ArrayRequest {
  std::string name;
  std::size_t size = 0;
  int gpus = 1;
  std::optional<int> max_parallel;
  std::string after;   // the id of an array that must end first, if any
  std::string output;  // a path
  std::vector<std::string> user_arguments;
  std::vector<std::string> command;
};

std::vector<std::string> sbatch_command(const ArrayRequest& request);

// From `sbatch --parsable`.
Result<std::string> parse_array_id(std::string_view reply);

// Returns the array's id. sbatch inherits the descriptor `held`, so that a lock on it lasts until sbatch has ended,
// even if we are killed.
Result<std::string> submit_array(const ArrayRequest& request, int held);

// Whether sbatch refused an array because of a limit on how many jobs may be queued.
bool says_queue_is_full(const Error& refusal);

// Inside a task, the GPUs that Slurm has given it, as in "0,1".
std::string task_gpus();

// `indices` lists the tasks to cancel, by the id of their array.
Result<> cancel_tasks(const std::map<std::string, std::vector<std::size_t>>& indices, bool only_queued);

}  // namespace gpuvane::slurm
