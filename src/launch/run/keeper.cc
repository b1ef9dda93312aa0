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

namespace gpuvane {
namespace {

// A program's helper processes often end a moment after it. The keeper waits this long for them before it reports the
// exit status, so that the reservation is gone when `gpuvane run` returns.
constexpr Duration kHelperGrace = 100ms;

// The keeper's process. It sends "started" with the command's pid, or "not_started" with an exit status and a reason.
int keep_for_supervisor(const CommandSpec& command, const LedgerHandle& handle, const LaunchContext& context,
                        const std::function<void()>& prepare, MessageChannel& start_report, const Fd& exit_report) {
  const int supervisor = getppid();
  auto keeper = Keeper::start(command, handle, context, prepare);
  // The keeper leaves the terminal only now, because the command must stay in the supervisor's process group.
  close_inherited_descriptors();
  leave_the_terminal();
  start_report.send(keeper ? Message{"started", std::to_string(keeper->command_pid())}
                           : Message{"not_started", std::to_string(keeper.error().status), keeper.error().message});
  start_report.close();
  if (!keeper) return 1;

  while (!keeper->exit_status()) keeper->wait(std::nullopt);
  const SteadyTime deadline = context.steady() + kHelperGrace;
  while (!keeper->is_done() && context.steady() < deadline) keeper->wait(deadline - context.steady());
  if (write_all(exit_report.get(), std::string(1, static_cast<char>(*keeper->exit_status()))))
    kill(supervisor, SIGCHLD);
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

void Keeper::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    if (pid == command_ && !status_) status_ = exit_status_of(status);
  }
  if (pid < 0 && errno == ECHILD && !std::exchange(is_done_, true)) handle_->release();
}

int Keeper::wait(std::optional<Duration> longest, std::initializer_list<int> others) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : others) sigaddset(&signals, signal);
  if (longest) longest = std::max(*longest, Duration::zero());
  const int signal = take_signal(signals, longest);
  reap();
  return signal > 0 && signal != SIGCHLD ? signal : 0;
}

void Keeper::signal_all(int signal) const {
  if (is_done_) return;
  for (const int pid : context_.processes().descendants(getpid())) kill(pid, signal);
}

Supervisor::Starter under_keeper(const LedgerHandle& handle, const LaunchContext& context) {
  return [&handle, context](const CommandSpec& command,
                            const std::function<void()>& prepare) -> tl::expected<StartedCommand, NotStarted> {
    const auto cannot_run = [](const Error& error) { return tl::unexpected(NotStarted{kCannotRun, error.message}); };
    auto start_report = MessageChannel::make_pair();
    if (!start_report) return cannot_run(start_report.error());
    auto exit_report = make_pipe(O_NONBLOCK);
    if (!exit_report) return cannot_run(exit_report.error());
    const auto keeper = fork_child([&] {
      start_report->first.close();
      exit_report->read_end.close();
      return keep_for_supervisor(command, handle, context, prepare, start_report->second, exit_report->write_end);
    });
    if (!keeper) return cannot_run(keeper.error());

    start_report->second.close();
    const auto report = start_report->first.receive();
    if (!report) return cannot_run({.message = "the job's keeper was killed while it started the command"});
    const MessageFields fields(*report);
    if (fields.kind() == "started")
      return StartedCommand{fields.integer(1).value_or(0), std::move(exit_report->read_end)};
    return tl::unexpected(NotStarted{fields.integer(1).value_or(kCannotRun), std::string(fields.text(2))});
  };
}

}  // namespace gpuvane
