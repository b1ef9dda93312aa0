#include "launch/run/keeper.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "host/procfs.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/message.h"
#include "process/process_control.h"
#include "process/signal_set.h"
#include "stacks/memory_server.h"

namespace gpuvane {
namespace {

// A program's helper processes often end a moment after it. The keeper waits this long for them before it reports the
// exit status, so that the reservation is gone when `gpuvane run` returns.
constexpr Duration kHelperGrace = 100ms;

// The keeper's process. It sends "started" with the command's pid, or "not_started" with an exit status and a reason.
int keep_for_supervisor(const CommandSpec& command, const LedgerHandle& handle, const LaunchContext& context,
                        bool allows_stacks, const std::function<void()>& prepare, MessageChannel& reports) {
  const int supervisor = getppid();
  auto keeper = Keeper::start(command, handle, context, prepare);
  // The keeper leaves the terminal only now, because the command must stay in the supervisor's process group.
  close_inherited_descriptors();
  leave_the_terminal();
  if (keeper && allows_stacks) serve_memory_of_descendants();
  reports.send(keeper ? Message{"started", std::to_string(keeper->command_pid())}
                      : Message{"not_started", std::to_string(keeper.error().status), keeper.error().message});
  if (!keeper) return 1;

  const auto report = [&](int wait_status) {
    if (reports.send(status_message(wait_status, keeper->is_done()))) kill(supervisor, SIGCHLD);
  };
  while (!keeper->wait_status()) {
    keeper->wait(std::nullopt);
    if (const auto stop = keeper->take_stop()) report(*stop);
  }
  const SteadyTime deadline = context.steady() + kHelperGrace;
  while (!keeper->is_done() && context.steady() < deadline) keeper->wait(deadline - context.steady());
  report(*keeper->wait_status());
  while (!keeper->is_done()) keeper->wait(std::nullopt);
  return 0;
}

}  // namespace

tl::expected<Keeper, NotStarted> Keeper::start(const CommandSpec& command, const LedgerHandle& handle,
                                               const LaunchContext& context, const std::function<void()>& prepare) {
  adopt_orphans();
  // If this fails, the job's memory is counted beside its reservation, which wastes room but harms no job.
  std::ignore = handle.name_keeper(getpid());
  const auto pid = spawn_command(command, [&] {
    fcntl(handle.descriptor(), F_SETFD, 0);
    prepare();
  });
  if (!pid) handle.release();
  return pid.map([&](int command_pid) { return Keeper(command_pid, handle, context); });
}

std::optional<int> Keeper::exit_status() const {
  return status_ ? std::optional(exit_status_of(*status_)) : std::nullopt;
}

void Keeper::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
    if (pid == command_ && !status_) (WIFSTOPPED(status) ? stop_ : status_) = status;
  }
  if (pid < 0 && errno == ECHILD && !std::exchange(is_done_, true)) handle_->release();
}

int Keeper::wait(std::optional<Duration> longest, std::initializer_list<int> others) {
  sigset_t signals = signal_set(others);
  sigaddset(&signals, SIGCHLD);
  if (longest) longest = std::max(*longest, Duration::zero());
  const int signal = take_signal(signals, longest);
  reap();
  return signal > 0 && signal != SIGCHLD ? signal : 0;
}

void Keeper::signal_all(int signal) const {
  if (is_done_) return;
  for (const int pid : context_.processes().descendants(getpid())) kill(pid, signal);
}

Supervisor::Starter under_keeper(const LedgerHandle& handle, const LaunchContext& context, bool allows_stacks) {
  return [&handle, context, allows_stacks](
             const CommandSpec& command,
             const std::function<void()>& prepare) -> tl::expected<StartedCommand, NotStarted> {
    const auto cannot_run = [](const Error& error) { return tl::unexpected(NotStarted{kCannotRun, error.message}); };
    auto reports = MessageChannel::make_pair();
    if (!reports) return cannot_run(reports.error());
    const auto keeper = fork_child([&] {
      reports->first.close();
      return keep_for_supervisor(command, handle, context, allows_stacks, prepare, reports->second);
    });
    if (!keeper) return cannot_run(keeper.error());

    reports->second.close();
    const auto report = reports->first.receive();
    if (!report) return cannot_run({.message = "the job's keeper was killed while it started the command"});
    const MessageFields fields(*report);
    if (fields.kind() == "started")
      return StartedCommand{fields.integer(1).value_or(0), *keeper, std::move(reports->first)};
    return tl::unexpected(NotStarted{fields.integer(1).value_or(kCannotRun), std::string(fields.text(2))});
  };
}

}  // namespace gpuvane
