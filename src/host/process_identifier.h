#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/procfs.h"
#include "model/frame.h"

namespace gpuvane {

// Identifies the processes of a monitored command. A pid of -1 names no process.
struct CommandTree {
  int command = -1;  // if it is known in advance
  // The command's parent, which adopts any descendant whose own parent exits. Those of its children that started after
  // the monitor are the command's.
  int supervisor = -1;
  int monitor = -1;
  int slurm_step = 0;  // if not 0, this process and its descendants belong to the command too
};

// Looks up the owner, command, container and Slurm job of the pids that a driver reports.
class ProcessIdentifier {
 public:
  ProcessIdentifier(const std::string& root, std::optional<CommandTree> tree);

  // Returns nothing if no process here has that pid, or if the process that has it cannot be the driver's client.
  std::optional<ProcessIdentity> identify(int pid);

  // The same for a pid that is known to be a local process, whether or not it uses a GPU.
  std::optional<ProcessIdentity> identify_local(int pid);

  // Whether the process, whose parent is given, is part of the monitored command.
  bool belongs_to_command(int pid, int parent) const;

  // Returns true only if a pid from the driver certainly means the local process of that number. identify() is more
  // lenient: it accepts a process whose open files it may not inspect.
  bool is_surely_local(int pid) const;

 private:
  bool can_be_gpu_client(int pid, const ProcessStatus& status) const;
  std::optional<std::string> slurm_job_above(int parent) const;
  ProcessIdentity describe(int pid, const ProcessStatus& status);

  ProcFs proc_;
  std::optional<CommandTree> tree_;
  bool driver_may_report_host_pids_;
  std::map<unsigned, std::string> user_names_;
};

}  // namespace gpuvane
