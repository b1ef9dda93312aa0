#include "monitor/wrapped.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/duration_text.h"
#include "base/exit_status.h"
#include "base/text.h"
#include "process/child.h"
#include "process/process_control.h"
#include "process/signal_set.h"
#include "process/supervisor.h"
#include "stacks/memory_server.h"

namespace gpuvane {
namespace {

// After the command has ended, its exit status waits at most this long for the monitor to write the summary.
constexpr Duration kLongestSummary = 5s;

// Without persistence mode a driver takes several seconds to start. The command waits at most this long for it.
constexpr Duration kLongestFirstSample = 10s;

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
      // remove() must not touch the name that mkdtemp tried last, which may be another user's.
      directory_ = "/dev/null";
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
  const sigset_t spare = signal_set({spare_signal()});
  sigprocmask(SIG_UNBLOCK, &spare, nullptr);
  signal_when_orphaned(spare_signal());
  if (getppid() != supervisor) mailbox.post(kStopMessage);
  // In a background job under `stty tostop`, a warning of ours would otherwise stop the whole group, command and all.
  std::signal(SIGTTOU, SIG_IGN);
}

// The monitor sends "sampled" when it has its first frame. It keeps that frame, and so touches no file, only if the
// supervisor answers "started". It sends "hung" before it ends the job, as its own exit may come too late to tell that.
struct MonitorProcess {
  int pid = 0;
  MessageChannel channel;
};

Result<MonitorProcess> start_monitor(const MonitorSettings& settings, const std::vector<std::string>& command,
                                     CommandMailbox& reachable, const std::shared_ptr<ProbeEndpoint>& probe,
                                     const WrappedCallbacks& callbacks) {
  if (!reachable.mailbox) return propagate(reachable.mailbox);
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  const int supervisor = getpid();
  const sigset_t inherited_mask = block_supervised_signals();
  const auto pid = fork_child([&] {
    ends->first.close();
    prepare_monitor_process(*reachable.mailbox, supervisor);
    const auto wait_for_start = [&] {
      return ends->second.send({"sampled"}) && ends->second.receive() == Message{"started"};
    };
    const WatchedCommand watched{printable(quote_command(command)),
                                 {.supervisor = supervisor, .monitor = getpid(), .slurm_step = settings.slurm_step},
                                 open_memory,
                                 wait_for_start,
                                 [&] { ends->second.send({"hung"}); },
                                 probe};
    const int status = callbacks.monitor({.mailbox = *reachable.mailbox, .command = watched});
    reachable.remove();  // in case the supervisor was killed and cannot do it
    if (probe) probe->remove();
    return status;
  });
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  if (!pid) return propagate(pid);
  return MonitorProcess{*pid, std::move(ends->first)};
}

void wait_for_first_sample(MonitorProcess& monitor, const OnMessage& warn) {
  const SteadyTime deadline = system_clock().steady() + kLongestFirstSample;
  if (monitor.channel.receive_within(kLongestFirstSample) || system_clock().steady() < deadline) return;
  warn(fmt::format("there is no sample after {}, so the command starts without one, and its figures will be partial",
                   format_duration(kLongestFirstSample)));
}

std::optional<int> wait_for_monitor(Supervisor& supervisor, int monitor, const OnMessage& warn) {
  const auto status = supervisor.wait_for_helper(monitor, kLongestSummary);
  if (status && !signal_of_status(*status)) return status;
  warn(status ? fmt::format("the monitor died of signal {}, so there is no summary", *signal_of_status(*status))
              : "the monitor is stuck, so its summary may come late or not at all");
  return std::nullopt;
}

}  // namespace

tl::expected<WrappedExit, NotStarted> run_wrapped(const MonitorSettings& settings,
                                                  const std::vector<std::string>& command,
                                                  const WrappedCallbacks& callbacks) {
  const OnMessage& warn = callbacks.warn;
  CommandMailbox reachable(warn);
  const DiagnosisOptions& diagnosis = settings.diagnosis;
  const auto probe = diagnosis.probes ? std::make_shared<ProbeEndpoint>(settings.interval, diagnosis.reads_stacks,
                                                                        ProbeStart::with_command)
                                      : nullptr;
  // Until the command has started, a signal ends this process as it would have ended the command.
  auto monitor = start_monitor(settings, command, reachable, probe, callbacks);
  if (probe) probe->close_socket();
  if (monitor) wait_for_first_sample(*monitor, warn);

  EnvironmentChanges variables = probe && monitor ? probe->environment() : EnvironmentChanges();
  variables[kMailboxVariable] = reachable.path();
  auto supervisor = Supervisor::start({.arguments = command, .environment = std::move(variables)});
  if (!supervisor && monitor) {
    monitor->channel.send({"not_started"});
    reachable.mailbox->post(kStopMessage);
    monitor->channel.receive_within(kLongestSummary);  // returns when the monitor has ended
  }
  if (!supervisor && supervisor.error().is_resource_exhaustion && settings.checks.empty()) {
    warn("the command is not monitored: " + supervisor.error().message);
    reachable.remove();
    if (probe) probe->remove();
    return tl::unexpected(become_command({command}));
  }
  if (!supervisor) return tl::unexpected(supervisor.error());
  if (monitor) {
    supervisor->expect_helper(monitor->pid);
    if (diagnosis.reads_stacks) serve_memory_of_descendants();
    monitor->channel.send({"started"});
  } else {
    warn("the command is not monitored: " + monitor.error().message);
  }

  const CommandExit exit = supervisor->wait_for_command();
  WrappedExit ended{.command_status = exit.status,
                    .was_interrupted = supervisor->was_interrupted(),
                    .was_group_interrupted = supervisor->was_group_interrupted()};
  if (!monitor) return ended;
  while (const auto message = monitor->channel.receive_within(0s))
    ended.was_ended_as_hung |= *message == Message{"hung"};
  reachable.mailbox->post(exit_message(exit));
  ended.monitor_status = wait_for_monitor(*supervisor, monitor->pid, warn);
  return ended;
}

}  // namespace gpuvane
