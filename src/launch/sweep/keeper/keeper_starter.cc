#include "launch/sweep/keeper/keeper_starter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "launch/sweep/keeper/order.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"
#include "process/signal_set.h"

namespace gpuvane {
namespace {

// The name differs from ours, as the keepers' does.
constexpr const char* kStarterName = "keeper-starter";
constexpr int kStarterChannel = STDERR_FILENO + 1;  // a descriptor

// For a sweep's directory and the start of a job's command.
constexpr std::size_t kCommandLineRoom = 8192;

// Returns false once the launcher has closed the channel.
bool fork_keeper(MessageChannel& launcher, Fd& signals, const LaunchContext& context) {
  Fd orders = launcher.receive_descriptor();
  Fd reservation = launcher.receive_descriptor();
  Fd job_lock = launcher.receive_descriptor();
  if (!job_lock) return false;
  const auto complain = [](const Error& error) {
    std::ignore = write_all(STDERR_FILENO, fmt::format("gpuvane: {}\n", error.message));
    return 1;
  };
  const auto keeper = fork_child([&] {
    launcher.close();
    signals.close();
    const auto kept =
        keep_job({MessageChannel(std::move(orders)), std::move(reservation), std::move(job_lock)}, context);
    return kept ? 0 : complain(kept.error());
  });
  if (!keeper) complain(keeper.error());
  return true;
}

}  // namespace

Result<> KeeperStarter::spawn() {
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  auto& [ours, theirs] = *ends;
  std::vector<std::string> arguments{kStarterName, std::string(kKeepJobCommand), std::to_string(kStarterChannel),
                                     std::string(kCommandLineRoom, ' ')};
  // All signals are blocked from the start, because a Ctrl-C can come before a keeper has left our process group.
  const auto pid = spawn_with_descriptor(kOwnProgram, std::move(arguments), theirs.descriptor(), kStarterChannel);
  if (!pid) return propagate(pid);
  channel_ = std::move(ours);
  return {};
}

Result<> KeeperStarter::start(const JobOrder& order, std::span<const std::string> shown_command,
                              const LedgerHandle& handle, const RangeLocks& job_lock) {
  const auto cannot_start = [&](const Error& error) {
    return failure("cannot start job {}: {}", order.job, error.message);
  };
  auto ends = MessageChannel::make_pair();
  if (!ends) return cannot_start(ends.error());
  auto& [ours, theirs] = *ends;
  const std::array descriptors{theirs.descriptor(), handle.descriptor(), job_lock.descriptor()};
  const auto send_descriptors = [&] {
    return std::ranges::all_of(descriptors, [&](int descriptor) { return channel_->send_descriptor(descriptor); });
  };
  if (!channel_ || !send_descriptors()) {
    if (const auto spawned = spawn(); !spawned) return cannot_start(spawned.error());
    if (!send_descriptors()) dismiss();
  }
  theirs.close();
  // If this fails, there is no keeper, and the launcher sees a job that ended without a start.
  send_order(ours, {order, {shown_command.begin(), shown_command.end()}, handle.id()});
  return {};
}

Result<> start_keepers(std::span<const std::string> operands, const LaunchContext& context) {
  const auto channel = operands.size() == 2 ? parse_integer<int>(operands[0]) : std::nullopt;
  if (!channel) return bad_input("`{}` is for `gpuvane sweep` to call", kKeepJobCommand);
  const int launcher_pid = getppid();
  replace_command_line(kStarterName);
  rename_process(kStarterName);
  fcntl(*channel, F_SETFD, FD_CLOEXEC);
  MessageChannel launcher{Fd(*channel)};
  close_inherited_descriptors();

  const sigset_t ends = signal_set({SIGCHLD});
  Fd signals(signalfd(-1, &ends, SFD_CLOEXEC));
  for (;;) {
    std::array<pollfd, 2> events{{{launcher.descriptor(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if (events[1].revents != 0) {
      std::array<char, sizeof(signalfd_siginfo)> signal;
      std::ignore = read_some(signals.get(), signal);
      while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
      kill(launcher_pid, SIGCHLD);
    }
    if (events[0].revents != 0 && !fork_keeper(launcher, signals, context)) return {};
  }
}

}  // namespace gpuvane
