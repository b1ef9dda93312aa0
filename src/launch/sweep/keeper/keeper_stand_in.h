#pragma once

#include <optional>

#include "launch/sweep/journal/folder.h"

namespace gpuvane {

// Does for one job what its keeper would have done, in case the keeper is killed and the command lives on: it ends
// the command when that is due, and knows how the job ended. While the keeper lives, it does nothing.
class KeeperStandIn {
 public:
  KeeperStandIn(const SweepFolder& folder, JobNumber job) : folder_(&folder), job_(job) {}

  // Sends SIGTERM, and on a call kTimeToEnd later SIGKILL. `reason` becomes the job's ending.
  void end_command(Ending reason);
  bool is_ending_command() const { return ended_as_.has_value(); }

  // Tells it of a child of ours that has ended. An orphaned command is one, since the launcher adopts orphans.
  void note_exit(int pid, int exit_status, Duration run_time);

  // What to record if the job is over and its keeper has recorded no end.
  JobEnd end() const { return seen_end_.value_or(JobEnd{ended_as_.value_or(Ending::lost)}); }

 private:
  const SweepFolder* folder_;
  JobNumber job_;
  std::optional<Ending> ended_as_;
  SteadyTime kill_at_;
  std::optional<JobEnd> seen_end_;
};

}  // namespace gpuvane
