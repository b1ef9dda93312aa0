#include "monitor/slurm_step.h"

#include <unistd.h>

#include <map>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "host/host.h"
#include "host/procfs.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

int slurm_number(const char* variable) { return parse_integer<int>(environment(variable).value_or("")).value_or(0); }

// Replaces each %-code of the pattern, and appends its letter to `letters`.
std::string fill_pattern(std::string_view pattern, std::string& letters) {
  const std::map<char, std::string> values{{'h', node_name()},
                                           {'t', std::to_string(slurm_number("SLURM_PROCID"))},
                                           {'j', std::to_string(slurm_number("SLURM_JOB_ID"))},
                                           {'%', "%"}};
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const auto value = pattern[at] == '%' && at + 1 < pattern.size() ? values.find(pattern[at + 1]) : values.end();
    if (value == values.end()) {
      path += pattern[at];
    } else {
      path += value->second;
      letters += pattern[++at];
    }
  }
  return path;
}

// With --gpus-per-task or --gpu-bind, a task may be unable even to open the other tasks' cards.
bool tasks_have_their_own_gpus() {
  const auto mask = environment(info(Vendor::nvidia).mask_variable);
  return mask && std::ssize(split(*mask, ',')) < slurm_number("SLURM_GPUS_ON_NODE");
}

// Returns the pid of the slurmstepd that is the parent of all the step's tasks on this node, or 0 if there is none.
int find_step_daemon() {
  const ProcFs proc("");
  for (const int pid : proc.ancestry(getppid())) {
    if (proc.status(pid).value_or(ProcessStatus()).name == "slurmstepd") return pid;
  }
  return 0;
}

// "run-n1.gpv" becomes "run-n1.task3.gpv".
void add_task_to(std::string& path) {
  const std::size_t dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && path.find('/', dot) == std::string::npos;
  path.insert(has_extension ? dot : path.size(), fmt::format(".task{}", slurm_number("SLURM_PROCID")));
}

}  // namespace

std::string node_name() { return printable(environment("SLURMD_NODENAME").value_or(host_name())); }

Result<TaskRole> resolve_output_paths(MonitorSettings& settings) {
  const bool has_other_tasks = slurm_number("SLURM_STEP_NUM_TASKS") > 1;
  bool is_for_the_node = false;
  for (auto* const path : {&settings.recording_path, &settings.summary_path}) {
    if (!*path || **path == "-" || (*path)->starts_with("/dev/")) continue;
    std::string letters;
    const std::string pattern = std::exchange(**path, fill_pattern(**path, letters));
    if (!has_other_tasks || letters.find('t') != std::string::npos) continue;
    if (letters.find('h') == std::string::npos && slurm_number("SLURM_STEP_NUM_NODES") > 1) {
      return bad_input("every node would write {}; put %h in the name, as in 'run-%h.gpv'", printable(pattern));
    }
    if (tasks_have_their_own_gpus()) {
      add_task_to(**path);
    } else {
      is_for_the_node = true;
    }
  }
  if (is_for_the_node) settings.slurm_step = find_step_daemon();
  const bool is_first_on_node = slurm_number("SLURM_LOCALID") == 0;
  return !is_for_the_node || is_first_on_node ? TaskRole::monitors : TaskRole::only_runs_command;
}

}  // namespace gpuvane
