#pragma once

#include <csignal>
#include <optional>

#include "launch/ledger/ledger.h"
#include "process/supervisor.h"

namespace gpuvane {

// The parent of a job, which holds its claim for as long as anything that the job started is alive. The job gets the
// claim's descriptor too, in case the keeper is killed. A process can be the keeper of only one job.
class Keeper {
 public:
  // Call it with SIGCHLD blocked, and before any thread has started. `prepare` runs in the command's process.
  static tl::expected<Keeper, NotStarted> start(const CommandSpec& command, const Lease& lease,
                                                const std::function<void()>& prepare);

  int command_pid() const { return command_; }

  // Waits for a process to end or one of `others` to come, which must be blocked. Gives that signal, or else 0.
  int wait(std::optional<Duration> longest, std::initializer_list<int> others = {});

  const std::optional<int>& exit_status() const { return status_; }  // the command's
  bool is_done() const { return is_done_; }

  // Sends a signal to everything that the job has started.
  void signal_all(int signal) const;

 private:
  Keeper(int command, const Lease& lease) : command_(command), lease_(&lease) {}

  // Collects the processes that have ended, and releases the claim with the last.
  void reap();

  int command_;
  const Lease* lease_;
  std::optional<int> status_;
  bool is_done_ = false;
};

// For a Supervisor: starts the command under a keeper, which is our child and may outlive us.
Supervisor::Starter under_keeper(const Lease& lease);

}  // namespace gpuvane
