#include "launch/submit/queue_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "launch/exit_watch.h"
#include "launch/submit/local_socket.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"
#include "process/signal_set.h"

namespace gpuvane {
namespace {

// The name differs from ours, so that `pkill gpuvane` loses no job.
constexpr const char* kQueueName = "job-queue";
constexpr const char* kTwinName = "job-queue-twin";

constexpr Duration kLongestHandover = 1min;

// A queue process and its twin lock this byte, which gives them the right to the socket of that name.
ByteRange queue_byte(std::uint32_t key) { return {(std::uint64_t{2} << 32) + key, 1}; }
std::string queue_socket_name(std::uint32_t key) { return fmt::format("queue-{:08x}", key); }

// What a queue process shares with its twin.
struct QueueParts {
  RangeLocks locks;
  Fd listener;
  MessageStore store;
  Pipe wake_pipe;
};

class QueueLoop {
 public:
  QueueLoop(const QueueParts& parts, const TellOfEnd& tell, const LaunchContext& context)
      : parts_(parts), schedule_(parts.store, parts.locks, parts.wake_pipe.write_end, tell, context) {}

  // Returns nothing when no job is left. In a new twin, it returns a pipe that closes when the queue process has died.
  Fd run() {
    for (;;) {
      reap();
      if (Fd lifeline = twin_ == 0 ? make_twin() : Fd()) return lifeline;
      while (Fd client = accept_client(parts_.listener)) clients_.emplace_back(std::move(client));
      const std::vector<const MessageChannel*> asking = listen_to_clients();
      schedule_.advance();
      for (const MessageChannel* client : asking) client->send({"seen"});
      std::erase_if(clients_, [](const MessageChannel& client) { return client.is_closed(); });
      if (schedule_.is_empty() && clients_.empty()) break;
      rest();
    }
    if (twin_ != 0 && kill(twin_, SIGKILL) == 0) waitpid(twin_, nullptr, 0);
    return {};
  }

 private:
  // If no process can be started, the next round tries again.
  Fd make_twin() {
    auto lifeline = make_pipe();
    const pid_t pid = lifeline ? fork() : -1;
    if (pid == 0) {
      setsid();
      return std::move(lifeline->read_end);
    }
    if (pid > 0) {
      twin_ = pid;
      lifeline_ = std::move(lifeline->write_end);
    }
    return {};
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == twin_) twin_ = 0;
      schedule_.note_exit(pid, status);
    }
  }

  // Returns those that wait for "seen".
  std::vector<const MessageChannel*> listen_to_clients() {
    std::vector<const MessageChannel*> asking;
    for (MessageChannel& client : clients_) {
      const auto message = client.receive_within(0s);
      if (!message) continue;
      if (message->front() == "look") {
        asking.push_back(&client);
      } else {
        const auto held = schedule_.hold(*message);
        client.send(held ? Message{"held"} : error_message(held.error()));
      }
    }
    return asking;
  }

  void rest() {
    std::vector<int> descriptors{parts_.listener.get(), parts_.wake_pipe.read_end.get()};
    for (const MessageChannel& client : clients_) descriptors.push_back(client.descriptor());
    std::vector<int> pids = schedule_.waiters();
    pids.insert(pids.begin(), twin_);
    exits_.watch(pids);
    exits_.wait(schedule_.time_to_rest(), descriptors);
    std::array<char, 4096> bytes;
    std::ignore = read_some(parts_.wake_pipe.read_end.get(), bytes);
  }

  const QueueParts& parts_;
  Schedule schedule_;
  std::vector<MessageChannel> clients_;
  ExitWatch exits_;
  int twin_ = 0;
  Fd lifeline_;
};

int become_queue(const RangeLocks& locks, const Fd& listener, std::uint32_t key) {
  leave_the_terminal();
  close_inherited_descriptors();
  // What `nohup` or a shell's `&` has ignored must not be ignored by the jobs of later submissions.
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  unblock_all_signals();
  for (const int descriptor : {locks.descriptor(), listener.get()}) fcntl(descriptor, F_SETFD, 0);
  return become_command({.arguments = {kQueueName, std::string(kHoldJobsCommand), std::to_string(locks.descriptor()),
                                       std::to_string(listener.get()), std::to_string(key)},
                         .program = kOwnProgram})
      .status;
}

// The result is closed if another process has the right to the socket, but has not made it yet or is about to end.
Result<Fd> reach_queue() {
  const std::uint32_t key = hash_of_fixed_surroundings();
  const auto socket = jobs_directory().and_then(
      [&](const std::string& directory) { return LocalSocket::in(directory, queue_socket_name(key)); });
  if (!socket) return propagate(socket);
  if (Fd connection = socket->connect()) return connection;
  const auto locks = open_job_locks();
  if (!locks) return propagate(locks);
  if (!locks->try_exclusive(queue_byte(key)).value_or(false)) return Fd();
  const auto listener = socket->listen();
  if (!listener) return propagate(listener);
  // We connect first, because a queue process that finds nothing to do ends at once.
  Fd connection = socket->connect();
  return fork_child([&] { return become_queue(*locks, *listener, key); }).map([&](int /*pid*/) {
    return std::move(connection);
  });
}

// Lifts the soft limits of the shell that happened to start us. Each job gets its own.
void lift_own_limits() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(resource, &limit);
    }
  }
  // A core file would hold the environments.
  if (rlimit limit{}; getrlimit(RLIMIT_CORE, &limit) == 0) {
    limit.rlim_cur = 0;
    setrlimit(RLIMIT_CORE, &limit);
  }
}

}  // namespace

Result<> hand_over(const Handover& job, const std::function<Result<>()>& commit) {
  constexpr int kMostUnanswered = 20;
  const SteadyTime deadline = system_clock().steady() + kLongestHandover;
  for (int unanswered = 0; unanswered < kMostUnanswered && system_clock().steady() < deadline;) {
    auto connection = reach_queue();
    if (!connection) return propagate(connection);
    if (!*connection) {
      std::this_thread::sleep_for(5ms);
      continue;
    }
    MessageChannel queue(std::move(*connection));
    const auto answer =
        queue.send(job.to_message()) ? queue.receive_within(deadline - system_clock().steady()) : std::nullopt;
    if (!answer) {
      ++unanswered;
      continue;
    }
    if (answer->front() != "held") return failure("{}", MessageFields(*answer).text(1));
    if (const auto committed = commit(); !committed) return committed;
    // The job is safe by now, whether or not an answer comes.
    if (queue.send({"look"})) queue.receive_within(kLongestHandover);
    return {};
  }
  return failure("the process that holds your jobs, `{}` in `ps`, does not answer; it may have been stopped",
                 kQueueName);
}

Result<> hold_jobs(std::span<const std::string> operands, const TellOfEnd& tell, const LaunchContext& context) {
  const auto operand = [&](std::size_t position) {
    return operands.size() == 3 ? parse_integer<std::uint32_t>(operands[position]) : std::nullopt;
  };
  if (!operand(0) || !operand(1) || !operand(2))
    return bad_input("`{}` is for `gpuvane submit` to call", kHoldJobsCommand);
  rename_process(kQueueName);
  lift_own_limits();
  const auto directory = jobs_directory();
  auto store = directory.and_then([](const std::string& /*path*/) { return MessageStore::make(); });
  if (!store) return propagate(store);
  auto wake_pipe = make_pipe(O_NONBLOCK);
  if (!wake_pipe) return propagate(wake_pipe);
  const QueueParts parts{RangeLocks(Fd(static_cast<int>(*operand(0)))), Fd(static_cast<int>(*operand(1))),
                         std::move(*store), std::move(*wake_pipe)};
  for (const int descriptor : {parts.locks.descriptor(), parts.listener.get()}) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  // Otherwise we would keep a file system from being unmounted.
  std::ignore = chdir("/");
  const auto socket = LocalSocket::in(*directory, queue_socket_name(*operand(2)));

  for (;;) {
    const Fd lifeline = QueueLoop(parts, tell, context).run();
    if (!lifeline) break;
    rename_process(kTwinName);
    char byte = 0;
    std::ignore = read_some(lifeline.get(), {&byte, 1});
    rename_process(kQueueName);
  }
  if (socket) socket->remove();
  return {};
}

}  // namespace gpuvane
