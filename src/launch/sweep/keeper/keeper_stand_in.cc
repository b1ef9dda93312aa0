#include "launch/sweep/keeper/keeper_stand_in.h"

#include <csignal>

#include "launch/sweep/keeper/attempt.h"
#include "launch/sweep/keeper/outcome.h"

namespace gpuvane {

void KeeperStandIn::end_command(Ending reason) {
  const SteadyTime now = folder_->context().steady();
  if (ended_as_) {
    if (now >= kill_at_) folder_->signal_orphan(job_, SIGKILL);
  } else if (folder_->signal_orphan(job_, SIGTERM)) {
    ended_as_ = reason;
    kill_at_ = now + kTimeToEnd;
  }
}

void KeeperStandIn::note_exit(int pid, int exit_status, Duration run_time) {
  const auto& commands = folder_->state().commands();
  const auto command = commands.find(job_);
  if (command == commands.end() || command->second.pid != pid) return;
  seen_end_ = {ended_as_.value_or(Ending::exited), exit_status, run_time};
  add_outcome(*seen_end_, *folder_, job_);
}

}  // namespace gpuvane
