#include "process/supervisor.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "process/child.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Some senders, such as systemd, signal the processes of a group one after another. We wait this long for them to reach
// the witness.
constexpr Duration kSenderGrace = 30ms;

sigset_t supervised_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM}) sigaddset(&signals, signal);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup
  return signals;
}

}  // namespace

tl::expected<StartedCommand, NotStarted> start_as_child(const CommandSpec& command,
                                                        const std::function<void()>& prepare) {
  return spawn_command(command, prepare).map([](int pid) { return StartedCommand{pid}; });
}

tl::expected<Supervisor, NotStarted> Supervisor::start(const CommandSpec& command, const Starter& starter) {
  const sigset_t signals = supervised_signals();
  sigset_t inherited_mask;
  sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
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
      exit_report_(std::move(command.exit_report)),
      signals_(signals),
      started_(started),
      statuses_{{command_, std::nullopt}} {
  if (auto witness = SignalWitness::start()) witness_ = std::move(*witness);
}

CommandExit Supervisor::wait_for_command() {
  for (reap(); !statuses_.at(command_); reap()) {
    const int signal = take_signal(signals_);
    if (signal > 0 && signal != SIGCHLD) pass_on(signal);
  }
  return {*statuses_.at(command_), system_clock().steady() - started_};
}

std::optional<int> Supervisor::wait_for_helper(int pid, Duration patience) {
  const SteadyTime deadline = system_clock().steady() + patience;
  for (reap(); !statuses_.at(pid); reap()) {
    const Duration left = deadline - system_clock().steady();
    if (left <= 0s) break;
    take_signal(signals_, left);
  }
  return statuses_.at(pid);
}

void Supervisor::reap() {
  if (char byte = 0; exit_report_ && read_some(exit_report_.get(), {&byte, 1}).value_or(0) == 1) {
    statuses_[command_] = static_cast<unsigned char>(byte);
  }
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto child = statuses_.find(pid);
    if (child != statuses_.end() && !child->second) child->second = exit_status_of(status);
  }
}

void Supervisor::pass_on(int signal) const {
  std::this_thread::sleep_for(kSenderGrace);
  if (witness_ && witness_->received(signal)) {
    take_pending(
        signal);  // `timeout` signals its child and then the whole group, so we may have a second copy to discard.
    if (getpgid(command_) == getpgrp()) return;
  }
  kill(command_, signal);
}

}  // namespace gpuvane
