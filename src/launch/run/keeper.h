#pragma once

#include <csignal>
#include <optional>
#include <utility>

#include "launch/context.h"
#include "launch/ledger/ledger.h"
#include "process/supervisor.h"

namespace gpuvane {

// A keeper is the process that holds a job's reservation. It is the parent of the job's command and adopts its orphans,
// so it knows when the last of the job's processes has ended, and it releases the reservation then. Other launchers
// take all GPU memory of the keeper's descendants to be the job's.
//
// The job inherits the reservation's descriptor too, in case the keeper is killed. A process can be the keeper of only
// one job.
class Keeper {
 public:
  // Call it with SIGCHLD blocked, and before any thread has started. `prepare` runs in the command's process.
  static tl::expected<Keeper, NotStarted> start(const CommandSpec& command, const LedgerHandle& handle,
                                                const LaunchContext& context, const std::function<void()>& prepare);

  const LaunchContext& context() const { return context_; }
  int command_pid() const { return command_; }

  // Waits until a process of the job ends or one of the signals `others` comes, which must be blocked. Returns that
  // signal, or else 0.
  int wait(std::optional<Duration> longest, std::initializer_list<int> others = {});

  // How the command ended, as a shell and as waitpid() give it.
  std::optional<int> exit_status() const;
  const std::optional<int>& wait_status() const { return status_; }

  // The wait status of the command's latest stop, once.
  std::optional<int> take_stop() { return std::exchange(stop_, std::nullopt); }

  bool is_done() const { return is_done_; }

  // Sends a signal to everything that the job has started.
  void signal_all(int signal) const;

 private:
  Keeper(int command, const LedgerHandle& handle, LaunchContext context)
      : command_(command), handle_(&handle), context_(std::move(context)) {}

  // Collects the processes that have ended, and releases the reservation after the last.
  void reap();

  int command_;
  const LedgerHandle* handle_;
  LaunchContext context_;
  std::optional<int> status_;
  std::optional<int> stop_;
  bool is_done_ = false;
};

// For a Supervisor: starts the command under a keeper, which is our child and may outlive us. With `allows_stacks`,
// the keeper opens the job's memory for those who read its stacks.
Supervisor::Starter under_keeper(const LedgerHandle& handle, const LaunchContext& context, bool allows_stacks);

}  // namespace gpuvane
