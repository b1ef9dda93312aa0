#include "ssh/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>
#include <vector>

#include "base/duration_text.h"
#include "base/text.h"
#include "process/child.h"
#include "process/command.h"
#include "process/process_control.h"

namespace gpuvane::ssh {
namespace {

// The script is written to a pipe before ssh starts, so it must fit into the smallest buffer that a pipe can have.
constexpr std::size_t kLongestScript = 8192;

// ssh closes its output a moment before it exits.
constexpr Duration kExitPollPeriod = 10ms;

constexpr int kSshFailed = 255;

// The braces make the shell read all of the script before it runs any. A command that ssh starts lacks the PATH of an
// interactive login, which is where a user without root has put gpuvane.
constexpr std::string_view kScriptFrame = R"sh({{
exec 3<&0 </dev/null
PATH=$PATH:$HOME/.local/bin:$HOME/bin
run() {{
  "$@" 3<&- &
  job=$!
  {{ read -r nothing <&3; kill -9 $job; }} >/dev/null 2>&1 &
  guard=$!
  wait $job
  status=$?
  {{ kill -9 $guard; wait $guard; }} 2>/dev/null
  return $status
}}
end_reply() {{ echo '{end}'; }}
echo '{start}'
echo '{start}' >&2
{script}
exit
}}
)sh";

// $GPUVANE_SSH is a program or, like git's GIT_SSH_COMMAND, the start of a shell command.
std::vector<std::string> ssh_program() {
  const auto chosen = environment("GPUVANE_SSH");
  if (!chosen || access(chosen->c_str(), X_OK) == 0) return {chosen.value_or("ssh")};
  return {"/bin/sh", "-c", fmt::format("exec {} \"$@\"", *chosen), "GPUVANE_SSH"};
}

CommandSpec ssh_command(const std::string& host) {
  // BatchMode does not reach the ssh that goes to a jump host, which could otherwise open a window for a password.
  CommandSpec ssh{.arguments = ssh_program(), .environment = {{"SSH_ASKPASS_REQUIRE", "never"}}};
  ssh.arguments.emplace_back("-T");
  // If the user's settings make this the master of a shared connection, ControlPersist moves the master to the
  // background. The sessions that join it then survive when we end ours.
  for (const char* const option : {"BatchMode=yes", "ClearAllForwardings=yes", "ForwardX11=no", "ControlPersist=60",
                                   "ServerAliveInterval=5", "ServerAliveCountMax=3"}) {
    ssh.arguments.insert(ssh.arguments.end(), {"-o", option});
  }
  ssh.arguments.insert(ssh.arguments.end(), {"--", host, "/bin/sh"});
  return ssh;
}

// Returns what can be read without waiting, and closes the stream at its end.
std::string_view read_waiting(Fd& stream, std::span<char> buffer) {
  if (!stream) return {};
  const auto count = read_some(stream.get(), buffer);
  if (count ? *count == 0 : count.error() != EAGAIN) stream.close();
  return {buffer.data(), count.value_or(0)};
}

}  // namespace

Result<std::unique_ptr<Connection>> Connection::open(const std::string& host, std::string_view script) {
  const std::string whole = fmt::format(kScriptFrame, fmt::arg("start", trim(kStartLine)),
                                        fmt::arg("end", trim(kEndLine)), fmt::arg("script", script));
  if (whole.size() > kLongestScript) return bad_input("the command for other hosts is longer than 8 KiB");
  std::array pipes{make_pipe(), make_pipe(), make_pipe()};
  for (const auto& pipe : pipes) {
    if (!pipe) return propagate(pipe);
  }
  Pipe& input = *pipes[0];
  Pipe& output = *pipes[1];
  Pipe& messages = *pipes[2];
  if (const auto sent = write_all(input.write_end.get(), whole); !sent)
    return failure("cannot instruct ssh: {}", errno_text(sent.error()));

  // `top` calls this on a second thread. Forking there is safe, because the child does nothing before its exec but
  // allocate memory, which libc allows.
  const auto pid = spawn_command(ssh_command(host), [&] {
    setsid();  // without a terminal, nothing can ask for a password
    signal_when_orphaned(SIGKILL);
    dup2(input.read_end.get(), STDIN_FILENO);
    dup2(output.write_end.get(), STDOUT_FILENO);
    dup2(messages.write_end.get(), STDERR_FILENO);
  });
  if (!pid) return failure("{}", pid.error().message);
  return std::unique_ptr<Connection>(
      new Connection(*pid, std::move(input.write_end), std::move(output.read_end), std::move(messages.read_end)));
}

Connection::Connection(int pid, Fd input, Fd output, Fd messages)
    : pid_(pid), input_(std::move(input)), output_(std::move(output)), messages_(std::move(messages)) {
  for (const int fd : {output_.get(), messages_.get()}) fcntl(fd, F_SETFL, O_NONBLOCK);
}

Connection::~Connection() {
  if (pid_ == 0) return;
  // The ssh that goes to a jump host is in the same group. If it works, a shared connection may still need it, and
  // otherwise it ends by itself. If it is stuck, it would stay.
  kill(has_replied_ ? pid_ : -pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Connection::wait_for_any(std::span<Connection* const> connections, Duration longest, int alarm) {
  std::vector<pollfd> streams;
  for (const Connection* connection : connections) {
    streams.push_back({connection->output_.get(), POLLIN, 0});
    streams.push_back({connection->messages_.get(), POLLIN, 0});
    if (!connection->output_) longest = std::min(longest, kExitPollPeriod);
  }
  streams.push_back({alarm, POLLIN, 0});
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(std::clamp<Duration>(longest, 0s, 1h));
  poll(streams.data(), static_cast<nfds_t>(streams.size()), static_cast<int>(timeout.count()));

  for (std::size_t i = 0; i < connections.size(); ++i) {
    if (streams[2 * i].revents != 0) connections[i]->read_output();
    if (streams[2 * i + 1].revents != 0) connections[i]->read_messages();
    if (!connections[i]->output_) connections[i]->notice_exit();
  }
}

std::optional<std::string> Connection::take_reply() {
  auto reply = transcript_.take_reply();
  has_replied_ |= reply.has_value();
  return reply;
}

std::string Connection::describe_silence(Duration silence) const {
  // Before the script starts, the last message may be a banner.
  const std::string message = transcript_.has_started() && !has_replied_ ? transcript_.last_message() : "";
  return fmt::format("no answer in {}{}{}", format_duration(silence), message.empty() ? "" : ": ", message);
}

void Connection::read_output() {
  std::array<char, 65'536> buffer;
  if (const auto added = transcript_.add_output(read_waiting(output_, buffer)); !added) error_ = added.error().message;
}

void Connection::read_messages() {
  std::array<char, 65'536> buffer;
  transcript_.add_messages(read_waiting(messages_, buffer));
}

// The end of stderr cannot be waited for, because the master of a shared connection may keep it open.
void Connection::notice_exit() {
  int wait_status = 0;
  if (pid_ == 0 || waitpid(pid_, &wait_status, WNOHANG) == 0) return;
  pid_ = 0;
  read_messages();
  const int status = exit_status_of(wait_status);
  const bool has_said_why = status != 0 || !transcript_.has_started();
  if (error_.empty() && has_said_why) error_ = transcript_.last_message();
  if (!error_.empty()) return;
  error_ = status == 0 || status == kSshFailed ? "the connection was closed"
                                               : fmt::format("the command there failed with status {}", status);
}

void make_room_for_connections(std::size_t count) {
  constexpr rlim_t kFilesPerConnection = 3;
  constexpr rlim_t kOtherFiles = 64;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::clamp<rlim_t>(count * kFilesPerConnection + kOtherFiles, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace gpuvane::ssh
