#include "launch/bench/command_runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <set>

#include "host/procfs.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"
#include "process/signal_set.h"
#include "process/supervisor.h"

namespace gpuvane {
namespace {

// The runner is sent "run <line>", and answers:
//   started <pid>
//   ended <status> <microseconds> <KiB> <was stopped> <left processes> <output> <metric>...

constexpr std::size_t kOutputTailBytes = 8192;

// A program's helpers often end a moment after it. They get this long before they count as left behind.
constexpr Duration kRunHelperGrace = 1s;

// How long processes get to end after SIGTERM, and again after SIGKILL.
constexpr Duration kEndingGrace = 3s;

// The code of the runner's own process.
class RunnerProcess {
 public:
  RunnerProcess(const RunnerOptions& options, const LedgerHandle& handle, MessageChannel& parent)
      : options_(options), handle_(handle), parent_(parent), inherited_mask_(block_supervised_signals()) {
    const sigset_t watched = signal_set({SIGCHLD, SIGCONT});
    sigprocmask(SIG_BLOCK, &watched, nullptr);
    std::signal(SIGCHLD, SIG_DFL);  // ignoring it would discard the exit status
    signals_ = Fd(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  int serve() {
    adopt_orphans();
    std::ignore = handle_.name_keeper(getpid());
    while (signals_) {
      while (!has_message_) wait(std::nullopt);
      has_message_ = false;
      const Message message = parent_.receive().value_or(Message());
      const auto line = MessageFields(message).integer<std::size_t>(1);
      if (!line || !run(options_.lines[*line])) break;
    }
    kept_.clear();
    end_strays();
    handle_.release();
    return 0;
  }

 private:
  struct Running {
    MetricReader metrics;
    Fd output;
    int pid = 0;
    std::optional<SteadyTime> ended;
    int status = 0;
    long peak_kib = 0;
    bool was_stopped = false;
    std::string tail;
  };

  // Returns false if the parent has asked us to end, or is gone.
  bool run(const BenchLine& line) {
    Running& running =
        running_.emplace(Running{MetricReader(line.is_measured ? options_.metrics : std::vector<OutputMetric>())});
    auto pipe = make_pipe();
    if (!pipe) return report_not_started({kCannotRun, pipe.error().message});
    const SteadyTime started = system_clock().steady();
    const auto pid = spawn_command(line.command, [&] {
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(pipe->write_end.get(), stream);
      fcntl(handle_.descriptor(), F_SETFD, 0);
      sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    });
    if (!pid) return report_not_started(pid.error());
    pipe->write_end.close();
    running.pid = *pid;
    running.output = std::move(pipe->read_end);
    fcntl(running.output.get(), F_SETFL, O_NONBLOCK);
    parent_.send({"started", std::to_string(*pid)});
    while (!running.ended && !has_message_) wait(std::nullopt);
    if (!running.ended) return false;

    // What a hook leaves running, such as a server, is meant to stay. What a run leaves would disturb the next.
    const bool left_processes = line.is_measured && !wait_for_strays(kRunHelperGrace);
    if (left_processes) end_strays();
    if (!line.is_measured) std::ranges::copy(strays(), std::inserter(kept_, kept_.end()));
    // A pipe holds 1 MiB at most, and a process that stays may go on filling it.
    for (int reads = 0; reads < 16 && read_output(); ++reads) continue;
    if (running.output) outputs_of_kept_.push_back(std::move(running.output));

    Message ended{"ended",
                  std::to_string(running.status),
                  std::to_string((*running.ended - started).count()),
                  std::to_string(running.peak_kib),
                  running.was_stopped ? "1" : "",
                  left_processes ? "1" : "",
                  running.status == 0 ? "" : running.tail};
    for (const auto value : running.metrics.values()) ended.push_back(value ? fmt::to_string(*value) : "");
    running_.reset();
    return parent_.send(ended);
  }

  bool report_not_started(const NotStarted& why) {
    running_.reset();
    return parent_.send({"ended", std::to_string(why.status), "0", "0", "", "", why.message});
  }

  // Sleeps until something happens, and deals with it.
  void wait(std::optional<Duration> longest) {
    std::vector<pollfd> watched{{signals_.get(), POLLIN, 0},
                                {has_message_ ? -1 : parent_.descriptor(), POLLIN, 0},
                                {running_ ? running_->output.get() : -1, POLLIN, 0}};
    for (const Fd& output : outputs_of_kept_) watched.push_back({output.get(), POLLIN, 0});
    ::poll(watched.data(), watched.size(), longest ? static_cast<int>(*longest / 1ms) : -1);
    if (watched[0].revents != 0) take_signals();
    if (watched[1].revents != 0) has_message_ = true;
    if (watched[2].revents != 0) read_output();
    // Closing these pipes instead would kill a server at its next line of output.
    for (std::size_t i = 0; i < outputs_of_kept_.size(); ++i) {
      if (watched[3 + i].revents != 0 && read_some(outputs_of_kept_[i].get(), buffer_) == 0U)
        outputs_of_kept_[i].close();
    }
    std::erase_if(outputs_of_kept_, [](const Fd& output) { return !output; });
  }

  void take_signals() {
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
      if (signal.ssi_signo == SIGCONT && running_) running_->was_stopped = true;
    }
    reap();
  }

  // Returns whether any child is left.
  bool reap() {
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
      kept_.erase(pid);
      if (!running_ || pid != running_->pid || running_->ended) continue;
      running_->ended = system_clock().steady();
      running_->status = exit_status_of(status);
      running_->peak_kib = usage.ru_maxrss;
    }
    return pid == 0;
  }

  // Returns whether there was any.
  bool read_output() {
    if (!running_->output) return false;
    const auto count = read_some(running_->output.get(), buffer_);
    if (count == 0U) running_->output.close();
    const std::string_view piece(buffer_.data(), count.value_or(0));
    running_->metrics.feed(piece);
    if (options_.shows_output) std::ignore = write_all(STDERR_FILENO, piece);
    std::string& tail = running_->tail.append(piece);
    tail.erase(0, tail.size() - std::min(tail.size(), kOutputTailBytes));
    return !piece.empty();
  }

  // Our descendants, without those that a hook has left and their own.
  std::vector<int> strays() {
    if (!reap()) return {};
    std::vector<int> found = processes_.descendants(getpid());
    std::erase_if(found, [&](int pid) {
      return !kept_.empty() &&
             std::ranges::any_of(processes_.ancestry(pid), [&](int above) { return kept_.contains(above); });
    });
    return found;
  }

  // Returns whether they have all ended.
  bool wait_for_strays(Duration longest, int signal = 0) {
    const SteadyTime deadline = system_clock().steady() + longest;
    std::set<int> signalled;
    for (auto left = strays(); !left.empty(); left = strays()) {
      if (system_clock().steady() >= deadline) return false;
      for (const int pid : left) {
        if (signal != 0 && signalled.insert(pid).second) kill(pid, signal);
      }
      wait(50ms);
    }
    return true;
  }

  void end_strays() {
    if (!wait_for_strays(kEndingGrace, SIGTERM)) wait_for_strays(kEndingGrace, SIGKILL);
  }

  const RunnerOptions& options_;
  const LedgerHandle& handle_;
  MessageChannel& parent_;
  const ProcFs processes_{""};
  sigset_t inherited_mask_;
  Fd signals_;
  bool has_message_ = false;
  std::optional<Running> running_;
  std::set<int> kept_;
  std::vector<Fd> outputs_of_kept_;
  std::array<char, 65'536> buffer_{};
};

LineOutcome outcome_from(const Message& message) {
  constexpr std::size_t kFirstMetric = 7;
  const MessageFields fields(message);
  LineOutcome outcome{.status = fields.integer(1).value_or(kCannotRun),
                      .time = Duration(fields.integer<long>(2).value_or(0)),
                      .largest_process_mib = static_cast<double>(fields.integer<long>(3).value_or(0)) / 1024,
                      .was_stopped = !fields.text(4).empty(),
                      .left_processes = !fields.text(5).empty(),
                      .output_tail = std::string(fields.text(6))};
  for (std::size_t position = kFirstMetric; position < message.size(); ++position) {
    const auto quantity = parse_quantity(message[position]);
    outcome.metrics.push_back(quantity ? std::optional(quantity->number) : std::nullopt);
  }
  return outcome;
}

}  // namespace

Result<CommandRunner> CommandRunner::start(const RunnerOptions& options, const LedgerHandle& handle) {
  auto ends = MessageChannel::make_pair();
  if (!ends) return propagate(ends);
  const auto pid = fork_child([&] {
    ends->first.close();
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) discard_stream(stream);
    return RunnerProcess(options, handle, ends->second).serve();
  });
  return pid.map([&](int child) { return CommandRunner(child, std::move(ends->first)); });
}

void CommandRunner::begin(std::size_t line) {
  shell_pid_ = 0;
  channel_.send({"run", std::to_string(line)});
}

Result<std::optional<LineOutcome>> CommandRunner::poll() {
  while (const auto message = channel_.receive_within(0s)) {
    const MessageFields fields(*message);
    if (fields.kind() == "ended") return outcome_from(*message);
    shell_pid_ = fields.integer(1).value_or(0);
  }
  if (channel_.is_closed()) return failure("the process that runs the commands has died");
  return std::nullopt;
}

void CommandRunner::end() {
  // The runner takes this as its cue, and its own end of the channel closes when it exits.
  shutdown(channel_.descriptor(), SHUT_WR);
  const SteadyTime deadline = system_clock().steady() + 3 * kEndingGrace;
  while (!channel_.is_closed() && system_clock().steady() < deadline) channel_.receive_within(100ms);
}

}  // namespace gpuvane
