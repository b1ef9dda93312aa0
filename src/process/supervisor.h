#pragma once

#include <csignal>
#include <map>
#include <optional>

#include "model/run.h"
#include "process/command.h"
#include "process/message.h"
#include "process/signal_witness.h"

namespace gpuvane {

struct StartedCommand {
  int pid = 0;
  // These two are set only if the command is not our child. Whenever the command stops or ends, its parent sends
  // status_message() and then SIGCHLD.
  int parent = 0;
  std::optional<MessageChannel> reports;
};

// `wait_status` is as from waitpid(). `is_last` says that the sender is about to exit too.
Message status_message(int wait_status, bool is_last);

// Blocks the signals that a supervisor passes on, which are all that its own work does not raise, apart from those of
// job control. Returns the mask from before.
sigset_t block_supervised_signals();

// For a helper in the command's process group, so that only the command decides what a signal to the group does.
void ignore_supervised_signals();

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

  // Passes signals on until the command ends. On a terminal, this process is stopped while the command is.
  CommandExit wait_for_command();

  // Whether the command died of SIGINT, which is not the same as exiting with status 130.
  bool was_interrupted() const;

  // Whether SIGINT was sent to our whole process group, and so to any script that runs us.
  bool was_group_interrupted() const { return was_group_interrupted_; }

  // The exit status of another child of ours, or nothing if it takes longer than `patience`.
  std::optional<int> wait_for_helper(int pid, Duration patience);

  // Names a child whose exit status wait_for_helper() will want.
  void expect_helper(int pid) { statuses_[pid]; }

 private:
  Supervisor(StartedCommand command, const sigset_t& signals, SteadyTime started);

  void reap();
  void take_status(int pid, int wait_status);
  void pass_on(int signal);
  void stop_with_command(int signal) const;

  int command_;
  int parent_;
  std::optional<MessageChannel> reports_;
  bool was_group_interrupted_ = false;
  bool is_parent_ending_ = false;
  std::optional<int> stop_signal_;  // that stopped the command, until we have acted on it
  sigset_t signals_;
  SteadyTime started_;
  std::optional<SignalWitness> witness_;
  // Wait statuses by pid, for the command and the expected helpers. A status is empty while its process runs.
  std::map<int, std::optional<int>> statuses_;
};

}  // namespace gpuvane
