#include "monitor/notifier.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <deque>
#include <thread>

#include "base/duration_text.h"
#include "monitor/job_ender.h"
#include "process/child.h"
#include "process/command.h"
#include "process/detach.h"
#include "process/process_control.h"
#include "process/signal_set.h"

namespace gpuvane {
namespace {

constexpr Duration kLongestNotice = 1min;
constexpr Duration kNoticePollPeriod = 20ms;

// The notifier's process. It goes on reading events while a command runs, so that no sender waits.
class NoticeRunner {
 public:
  NoticeRunner(const std::string& line, MessageChannel channel, const OnMessage& warn)
      : line_(line), channel_(std::move(channel)), warn_(warn) {}

  void run() {
    while (!last_deadline_ || !events_.empty()) {
      if (events_.empty()) {
        take(channel_.receive());
      } else {
        const std::string event = std::move(events_.front());
        events_.pop_front();
        run_command(event);
      }
    }
  }

  void end_leftovers() {
    while (has_children() && now() < *last_deadline_) std::this_thread::sleep_for(kNoticePollPeriod);
    if (!has_children()) return;
    warn_("what the --notify command left in the background was ended, as it would keep the job's GPUs reserved");
    JobEnder({.supervisor = getpid()}).kill_all();
  }

 private:
  static SteadyTime now() { return system_clock().steady(); }

  void take(const std::optional<Message>& message) {
    if (channel_.is_closed()) last_deadline_ = now() + kLongestLastNotice;
    if (!message || has_end_) return;
    const MessageFields fields(*message);
    has_end_ = fields.kind() == "end";
    events_.emplace_back(fields.text(1));
  }

  void pause() {
    if (last_deadline_) return std::this_thread::sleep_for(kNoticePollPeriod);
    take(channel_.receive_within(kNoticePollPeriod));
  }

  // Collects the processes that have ended.
  bool has_children() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid == shell_) status_ = exit_status_of(status);
    }
    return pid == 0;
  }

  // The last seconds are shared, so that a command which hangs leaves time for the events behind it.
  SteadyTime deadline(SteadyTime began) const {
    if (!last_deadline_) return began + kLongestNotice;
    const auto waiting = std::ssize(events_);
    return std::min(began + kLongestNotice, *last_deadline_ - kLongestLastNotice * waiting / (waiting + 1));
  }

  Result<Fd> start_shell() {
    auto input = make_pipe();
    if (!input) return propagate(input);
    const auto pid = spawn_command({{"/bin/sh", "-c", line_}}, [&] {
      setpgid(0, 0);
      dup2(input->read_end.get(), STDIN_FILENO);
      unblock_all_signals();
    });
    if (!pid) return failure("{}", pid.error().message);
    shell_ = *pid;
    status_.reset();
    fcntl(input->write_end.get(), F_SETFL, O_NONBLOCK);
    return std::move(input->write_end);
  }

  // Writes as much as the pipe takes. A command need not read its input.
  static void feed(Fd& input, std::string_view& unsent) {
    if (!input) return;
    const ssize_t count = write(input.get(), unsent.data(), unsent.size());
    if (count > 0) unsent.remove_prefix(static_cast<std::size_t>(count));
    if (unsent.empty() || (count < 0 && errno != EAGAIN)) input.close();
  }

  void run_command(std::string_view event) {
    auto input = start_shell();
    if (!input) return warn_("the --notify command was not run: " + input.error().message);
    const SteadyTime began = now();
    while (has_children() && !status_ && now() < deadline(began)) {
      feed(*input, event);
      pause();
    }
    if (status_) {
      if (*status_ != 0) warn_(fmt::format("the --notify command failed with status {}", *status_));
      return;
    }
    // The shell has not been collected, so the number of its group is still its own.
    kill(-shell_, SIGKILL);
    warn_(fmt::format("the --notify command was ended after {}", format_duration(now() - began)));
  }

  const std::string& line_;
  MessageChannel channel_;
  const OnMessage& warn_;
  std::deque<std::string> events_;
  bool has_end_ = false;
  std::optional<SteadyTime> last_deadline_;  // set once no more events can come
  int shell_ = 0;
  std::optional<int> status_;
};

int serve_notices(const std::string& line, MessageChannel channel, Notifier::Leftovers leftovers,
                  const OnMessage& warn) {
  // A signal that ends the run, such as Slurm's to every process, must not lose the notice of that end.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  rename_process("notifier");
  adopt_orphans();
  close_inherited_descriptors();
  leave_the_terminal();
  // Stderr comes with the first event, since a sender that detaches has another one by then.
  if (const Fd messages = channel.receive_descriptor()) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(messages.get(), stream);
  }
  NoticeRunner runner(line, std::move(channel), warn);
  runner.run();
  if (leftovers == Notifier::Leftovers::end) runner.end_leftovers();
  return 0;
}

}  // namespace

Notifier Notifier::start(const std::string& line, Leftovers leftovers, const OnMessage& warn) {
  Notifier notifier;
  if (line.empty()) return notifier;
  auto ends = MessageChannel::make_pair();
  const auto serve = [&] {
    ends->first.close();
    return serve_notices(line, std::move(ends->second), leftovers, warn);
  };
  if (const Result<int> pid = ends ? fork_child(serve) : propagate(ends); !pid) {
    warn("the --notify command will not be run: " + pid.error().message);
    return notifier;
  }
  // Only a notifier that is stopped or stuck in writing to stderr makes a sender wait.
  const timeval longest_send{.tv_sec = 1, .tv_usec = 0};
  setsockopt(ends->first.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &longest_send, sizeof longest_send);
  notifier.channel_ = std::move(ends->first);
  return notifier;
}

void Notifier::send(const Message& message) {
  if (!channel_) return;
  if (!std::exchange(has_sent_, true)) channel_->send_descriptor(STDERR_FILENO);
  channel_->send(message);
}

void Notifier::finish(Duration longest) {
  if (!channel_) return;
  shutdown(channel_->descriptor(), SHUT_WR);
  const sigset_t stops = signal_set({SIGINT, SIGTERM});
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &stops, &before);
  // A signal from earlier is the one that ended the run.
  while (take_signal(stops, 0s) > 0) continue;
  const SteadyTime deadline = system_clock().steady() + longest;
  while (!channel_->is_closed() && system_clock().steady() < deadline && take_signal(stops, 0s) < 0)
    channel_->receive_within(100ms);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  channel_.reset();
}

}  // namespace gpuvane
