#pragma once

#include <csignal>
#include <map>
#include <optional>

#include "model/run.h"
#include "process/command.h"
#include "process/signal_witness.h"

namespace gpuvane {

struct StartedCommand {
  int pid = 0;
  // Set only if the command is not our child. Its parent writes the exit status to this non-blocking pipe as one byte,
  // and then sends us SIGCHLD.
  Fd exit_report;
};

// The usual way to start a supervised command. Like every Starter, it runs `prepare` in the command's process.
tl::expected<StartedCommand, NotStarted> start_as_child(const CommandSpec& command,
                                                        const std::function<void()>& prepare);

// Runs a command as if we were not there: it keeps our streams, terminal, process group and signal settings, and gets
// each signal once. The process that supervises must never touch a GPU driver, so that no fault there can reach the
// job. Use it once, before any thread has started: it takes over the process's signals and children for good.
class Supervisor {
 public:
  using Starter = std::function<decltype(start_as_child)>;

  static tl::expected<Supervisor, NotStarted> start(const CommandSpec& command,
                                                    const Starter& starter = start_as_child);

  int command_pid() const { return command_; }

  // Passes signals on until the command ends.
  CommandExit wait_for_command();

  // The exit status of another child of ours, or nothing if it takes longer than `patience`.
  std::optional<int> wait_for_helper(int pid, Duration patience);

  // Names a child whose exit status wait_for_helper() will want.
  void expect_helper(int pid) { statuses_[pid]; }

 private:
  Supervisor(StartedCommand command, const sigset_t& signals, SteadyTime started);

  void reap();
  void pass_on(int signal) const;

  int command_;
  Fd exit_report_;
  sigset_t signals_;
  SteadyTime started_;
  std::optional<SignalWitness> witness_;
  // By pid, for the command and the expected helpers. A status is empty while its process runs.
  std::map<int, std::optional<int>> statuses_;
};

}  // namespace gpuvane
