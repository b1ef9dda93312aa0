#include "cli/monitor/wrapped.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/command.h"
#include "cli/console.h"
#include "process/child.h"
#include "process/process_control.h"
#include "process/supervisor.h"

namespace gpuvane {
namespace {

// How long the summary may hold up the command's exit status.
constexpr Duration kLongestSummary = 5s;

// A mailbox that the command can reach with `gpuvane mark`, in a directory that other users cannot enter.
class CommandMailbox {
 public:
  CommandMailbox() : directory_(environment("TMPDIR").value_or("/tmp") + "/gpuvane-XXXXXX") {
    const std::string pattern = directory_;
    if (mkdtemp(directory_.data()) != nullptr) {
      mailbox = Mailbox::named(path());
    } else {
      const std::string why = errno_text(errno);
      mailbox = failure("cannot make {}: {}", printable(pattern), why);
      directory_ = "/dev/null";  // the name that was tried last may be another user's
    }
    if (mailbox) return;
    warn("marks will be ignored: " + mailbox.error().message);
    mailbox = Mailbox::anonymous();
  }
  CommandMailbox(const CommandMailbox&) = delete;
  CommandMailbox& operator=(const CommandMailbox&) = delete;
  ~CommandMailbox() { remove(); }

  std::string path() const { return directory_ + "/mailbox"; }

  void remove() const {
    unlink(path().c_str());
    rmdir(directory_.c_str());
  }

  Result<Mailbox> mailbox = tl::unexpected(Error());

 private:
  std::string directory_;
};

// The monitor's process. It keeps the supervisor's signals blocked: what becomes of them is for the command to decide.
int monitor_beside(const MonitorSettings& settings, Mailbox& mailbox, const WatchedCommand& command) {
  mailbox.stop_on(spare_signal());
  signal_when_orphaned(spare_signal());
  if (getppid() != command.tree.supervisor) mailbox.post(kStopMessage);
  // In a background job, `stty tostop` would otherwise stop the whole group, command and all, when we warn.
  std::signal(SIGTTOU, SIG_IGN);

  return conclude([&]() -> Result<int> {
    const auto status =
        run_monitor(settings, {.mailbox = mailbox, .summary_stream = STDERR_FILENO, .command = command});
    if (!status) warn("monitoring failed, which does not affect the command: " + status.error().message);
    return status.value_or(kFailure);
  });
}

// Nothing if the monitor gave no verdict.
std::optional<int> collect_verdict(Supervisor& supervisor, int monitor) {
  const auto status = supervisor.wait_for_helper(monitor, kLongestSummary);
  if (!status) {
    warn("the monitor is stuck, so its summary may come late or not at all");
  } else if (*status > 128) {
    warn(fmt::format("the monitor died of signal {}, so there is no summary", *status - 128));
  } else if (*status != kFailure) {
    return status;
  }
  return std::nullopt;
}

}  // namespace

int run_unmonitored(const std::vector<std::string>& command) {
  if (command.empty()) return kSuccess;
  const NotStarted failed = become_command({command});
  say(failed.message);
  return failed.status;
}

Result<int> monitor_command_run(MonitorSettings settings, const std::vector<std::string>& command) {
  settings.prints_samples = false;
  CommandMailbox reachable;
  auto supervisor = Supervisor::start({.arguments = command, .environment = {{kMailboxVariable, reachable.path()}}});
  if (!supervisor && supervisor.error().is_resource_exhaustion && settings.checks.empty()) {
    warn("the command is not monitored: " + supervisor.error().message);
    reachable.remove();
    return run_unmonitored(command);
  }
  if (!supervisor) {
    say(supervisor.error().message);
    return supervisor.error().status;
  }

  const int pid = supervisor->command_pid();
  const WatchedCommand watched{printable(quote_command(command)),
                               {pid, getpid(), ProcFs("").start_ticks(pid).value_or(0), settings.slurm_step}};
  const auto monitor = reachable.mailbox.and_then([&](Mailbox& mailbox) {
    return fork_child([&] {
      const int status = monitor_beside(settings, mailbox, watched);
      reachable.remove();  // the supervisor may have been killed
      return status;
    });
  });
  monitor ? supervisor->expect_helper(*monitor) : warn("the command is not monitored: " + monitor.error().message);

  const CommandExit exit = supervisor->wait_for_command();
  if (monitor) reachable.mailbox->post(exit_message(exit));
  const auto verdict = monitor ? collect_verdict(*supervisor, *monitor) : std::nullopt;
  if (exit.status != kSuccess || settings.checks.empty()) return exit.status;
  if (!verdict) return failure("cannot check --fail-on, because monitoring failed");
  return *verdict;
}

}  // namespace gpuvane
