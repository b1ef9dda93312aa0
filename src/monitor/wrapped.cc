#include "monitor/wrapped.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "host/procfs.h"
#include "process/child.h"
#include "process/process_control.h"
#include "process/supervisor.h"

namespace gpuvane {
namespace {

// After the command has ended, its exit status waits at most this long for the monitor to write the summary.
constexpr Duration kLongestSummary = 5s;

// A mailbox that the command can reach with `gpuvane mark`, in a directory that other users cannot enter.
class CommandMailbox {
 public:
  explicit CommandMailbox(const OnMessage& warn)
      : directory_(environment("TMPDIR").value_or("/tmp") + "/gpuvane-XXXXXX") {
    const std::string pattern = directory_;
    if (mkdtemp(directory_.data()) != nullptr) {
      mailbox = Mailbox::named(path());
    } else {
      const std::string why = errno_text(errno);
      mailbox = failure("cannot make {}: {}", printable(pattern), why);
      directory_ =
          "/dev/null";  // remove() must not touch the name that mkdtemp tried last, which may be another user's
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

// Runs in the monitor's process. That keeps the supervisor's signals blocked, so Ctrl-C reaches only the command, and
// the monitor goes on for as long as the command does.
void prepare_monitor_process(Mailbox& mailbox, int supervisor) {
  mailbox.stop_on(spare_signal());
  signal_when_orphaned(spare_signal());
  if (getppid() != supervisor) mailbox.post(kStopMessage);
  // In a background job under `stty tostop`, a warning of ours would otherwise stop the whole group, command and all.
  std::signal(SIGTTOU, SIG_IGN);
}

std::optional<int> wait_for_monitor(Supervisor& supervisor, int monitor, const OnMessage& warn) {
  constexpr int kSignalOffset = 128;  // a death by signal N has the status 128 + N
  const auto status = supervisor.wait_for_helper(monitor, kLongestSummary);
  if (status && *status <= kSignalOffset) return status;
  warn(status ? fmt::format("the monitor died of signal {}, so there is no summary", *status - kSignalOffset)
              : "the monitor is stuck, so its summary may come late or not at all");
  return std::nullopt;
}

}  // namespace

tl::expected<WrappedExit, NotStarted> run_wrapped(const MonitorSettings& settings,
                                                  const std::vector<std::string>& command,
                                                  const WrappedCallbacks& callbacks) {
  const OnMessage& warn = callbacks.warn;
  CommandMailbox reachable(warn);
  auto supervisor = Supervisor::start({.arguments = command, .environment = {{kMailboxVariable, reachable.path()}}});
  if (!supervisor && supervisor.error().is_resource_exhaustion && settings.checks.empty()) {
    warn("the command is not monitored: " + supervisor.error().message);
    reachable.remove();
    return tl::unexpected(become_command({command}));
  }
  if (!supervisor) return tl::unexpected(supervisor.error());

  const int pid = supervisor->command_pid();
  const WatchedCommand watched{printable(quote_command(command)),
                               {pid, getpid(), ProcFs("").start_ticks(pid).value_or(0), settings.slurm_step}};
  const auto monitor = reachable.mailbox.and_then([&](Mailbox& mailbox) {
    return fork_child([&] {
      prepare_monitor_process(mailbox, watched.tree.supervisor);
      const int status = callbacks.monitor({.mailbox = mailbox, .command = watched});
      reachable.remove();  // in case the supervisor was killed and cannot do it
      return status;
    });
  });
  monitor ? supervisor->expect_helper(*monitor) : warn("the command is not monitored: " + monitor.error().message);

  const CommandExit exit = supervisor->wait_for_command();
  if (!monitor) return WrappedExit{.command_status = exit.status};
  reachable.mailbox->post(exit_message(exit));
  return WrappedExit{.command_status = exit.status, .monitor_status = wait_for_monitor(*supervisor, *monitor, warn)};
}

}  // namespace gpuvane
