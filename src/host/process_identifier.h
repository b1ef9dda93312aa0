#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/procfs.h"
#include "model/frame.h"

namespace gpuvane {

// A monitored command, and its parent, which adopts the processes that the command orphans.
struct CommandTree {
  int command = 0;
  int supervisor = 0;
  std::uint64_t start_ticks = 0;  // the command's
  int slurm_step = 0;             // if not 0, all that descends from this process belongs too
};

// Tells who the processes are that a driver reports.
class ProcessIdentifier {
 public:
  ProcessIdentifier(const std::string& root, std::optional<CommandTree> tree);

  // Nothing if no such process exists here, or if the one that does cannot be the driver's client.
  std::optional<ProcessIdentity> identify(int pid);

  // Whether a driver's pid surely means the local process of that number. identify() gives the benefit of the doubt.
  bool is_surely_local(int pid) const;

 private:
  bool can_be_gpu_client(int pid, const ProcessStatus& status) const;
  std::optional<std::string> slurm_job_above(int parent) const;
  bool belongs_to_command(int pid, int parent) const;

  ProcFs proc_;
  std::optional<CommandTree> tree_;
  bool driver_may_report_host_pids_;
  std::map<unsigned, std::string> user_names_;
};

}  // namespace gpuvane
