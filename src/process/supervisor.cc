#include "process/supervisor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Some senders, such as systemd, signal the processes of a group one after another. We wait this long for them to reach
// the witness.
constexpr Duration kSenderGrace = 30ms;

// A parent that is about to exit is waited for, because only then does `time` count the command's CPU use as ours.
constexpr Duration kLongestParentExit = 1s;

sigset_t supervised_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH, SIGPIPE, SIGXFSZ})
    sigdelset(&signals, signal);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) sigdelset(&signals, SIGHUP);  // nohup
  return signals;
}

}  // namespace

Message status_message(int wait_status, bool is_last) {
  return {"status", std::to_string(wait_status), is_last ? "last" : ""};
}

sigset_t block_supervised_signals() {
  const sigset_t signals = supervised_signals();
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  return before;
}

void ignore_supervised_signals() {
  const sigset_t signals = supervised_signals();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (signal != SIGCHLD && sigismember(&signals, signal) == 1) std::signal(signal, SIG_IGN);
  }
}

tl::expected<StartedCommand, NotStarted> start_as_child(const CommandSpec& command,
                                                        const std::function<void()>& prepare) {
  return spawn_command(command, prepare).map([](int pid) { return StartedCommand{pid}; });
}

tl::expected<Supervisor, NotStarted> Supervisor::start(const CommandSpec& command, const Starter& starter) {
  const sigset_t signals = supervised_signals();
  const sigset_t inherited_mask = block_supervised_signals();
  const auto inherited_child_action = std::signal(SIGCHLD, SIG_DFL);  // ignoring it would discard the exit status
  // Orphans then stay our descendants, and can still be told from other people's processes.
  adopt_orphans();

  const SteadyTime started = system_clock().steady();
  const auto restore_signals = [&] {
    std::signal(SIGCHLD, inherited_child_action);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  };
  auto process = starter(command, restore_signals);
  if (process) return Supervisor(std::move(*process), signals, started);
  restore_signals();
  return tl::unexpected(process.error());
}

Supervisor::Supervisor(StartedCommand command, const sigset_t& signals, SteadyTime started)
    : command_(command.pid),
      parent_(command.parent),
      reports_(std::move(command.reports)),
      signals_(signals),
      started_(started),
      statuses_{{command_, std::nullopt}} {
  if (parent_ != 0) expect_helper(parent_);
  if (auto witness = SignalWitness::start()) witness_ = std::move(*witness);
}

CommandExit Supervisor::wait_for_command() {
  for (reap(); !statuses_.at(command_); reap()) {
    if (const auto stop = std::exchange(stop_signal_, std::nullopt)) stop_with_command(*stop);
    const int signal = take_signal(signals_);
    if (signal > 0 && signal != SIGCHLD) pass_on(signal);
  }
  // The command can die of a signal to the group before we have taken our own copy.
  if (was_interrupted() && witness_ && witness_->received(SIGINT)) was_group_interrupted_ = true;
  const CommandExit exit{exit_status_of(*statuses_.at(command_)), system_clock().steady() - started_};
  if (is_parent_ending_) wait_for_helper(parent_, kLongestParentExit);
  return exit;
}

bool Supervisor::was_interrupted() const {
  const auto status = statuses_.at(command_);
  return status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGINT;
}

std::optional<int> Supervisor::wait_for_helper(int pid, Duration patience) {
  const SteadyTime deadline = system_clock().steady() + patience;
  for (reap(); !statuses_.at(pid); reap()) {
    const Duration left = deadline - system_clock().steady();
    if (left <= 0s) break;
    take_signal(signals_, left);
  }
  const auto status = statuses_.at(pid);
  return status ? std::optional(exit_status_of(*status)) : std::nullopt;
}

void Supervisor::reap() {
  while (const auto report = reports_ ? reports_->receive_within(0s) : std::nullopt) {
    const MessageFields fields(*report);
    take_status(command_, fields.integer(1).value_or(0));
    is_parent_ending_ = fields.text(2) == "last";
  }
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) take_status(pid, status);
}

void Supervisor::take_status(int pid, int wait_status) {
  const auto child = statuses_.find(pid);
  if (child == statuses_.end() || child->second) return;
  if (!WIFSTOPPED(wait_status)) {
    child->second = wait_status;
  } else if (pid == command_) {
    stop_signal_ = WSTOPSIG(wait_status);
  }
}

// A shell gives its prompt back when its own child stops, and `fg` then continues the whole group. If the command alone
// is continued, the witness continues us.
void Supervisor::stop_with_command(int signal) const {
  // After Ctrl-Z and `fg`, the report of the stop arrives when the command is running again.
  if (!witness_ || !is_stopped(command_) || !open_file("/dev/tty", O_RDONLY)) return;
  if (witness_->continue_us_with(command_)) raise(signal);
}

void Supervisor::pass_on(int signal) {
  std::this_thread::sleep_for(kSenderGrace);
  if (witness_ && witness_->received(signal)) {
    // `timeout` signals its child and then the whole group, so we may have a second copy to discard.
    take_pending(signal);
    was_group_interrupted_ |= signal == SIGINT;
    if (getpgid(command_) == getpgrp()) return;
  }
  kill(command_, signal);
}

}  // namespace gpuvane
