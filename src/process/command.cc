#include "process/command.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// Returns only if it fails.
int execute(const CommandSpec& command) {
  for (const auto& [name, value] : command.environment)
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  std::vector<std::string> arguments = command.arguments;
  execvp((command.program.empty() ? arguments.front() : command.program).c_str(), exec_list(arguments).data());
  return errno;
}

NotStarted not_started(const CommandSpec& command, int error) {
  const std::string why = error == ENOENT ? "command not found" : errno_text(error);
  return {error == ENOENT ? kNotFound : kCannotRun,
          fmt::format("cannot run {}: {}", printable(command.arguments.front()), why)};
}

// Reads both pipes to their ends at once, because the writer stalls when either is full.
std::array<std::string, 2> drain(const Fd& first, const Fd& second) {
  std::array<std::string, 2> texts;
  std::array<pollfd, 2> open{{{first.get(), POLLIN, 0}, {second.get(), POLLIN, 0}}};
  std::array<char, 16'384> buffer;
  while (open[0].fd >= 0 || open[1].fd >= 0) {
    if (poll(open.data(), open.size(), -1) < 0) continue;
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (open[i].revents == 0) continue;
      const std::size_t count = read_some(open[i].fd, buffer).value_or(0);
      texts[i].append(buffer.data(), count);
      if (count == 0) open[i].fd = -1;
    }
  }
  return texts;
}

}  // namespace

tl::expected<int, NotStarted> spawn_command(const CommandSpec& command, const std::function<void()>& prepare) {
  auto exec_error = make_pipe();
  if (!exec_error) return tl::unexpected(NotStarted{kCannotRun, exec_error.error().message, true});
  const auto pid = fork_child([&] {
    prepare();
    const auto code = static_cast<char>(execute(command));
    return write_all(exec_error->write_end.get(), {&code, 1}) ? kCannotRun : kNotFound;
  });
  if (!pid) return tl::unexpected(NotStarted{kCannotRun, pid.error().message, true});

  exec_error->write_end.close();
  char code = 0;
  if (read_some(exec_error->read_end.get(), {&code, 1}).value_or(0) == 0) return *pid;
  waitpid(*pid, nullptr, 0);
  return tl::unexpected(not_started(command, code));
}

Result<int> spawn_with_descriptor(const std::string& path, std::vector<std::string> arguments, int descriptor, int as) {
  // Duplicating a descriptor onto its own number would leave it close-on-exec.
  const Fd above(fcntl(descriptor, F_DUPFD_CLOEXEC, as + 1));
  if (!above) return failure("{}", errno_text(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, above.get(), as);
  sigset_t blocked;
  sigfillset(&blocked);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | spawn_without_fork()));
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, path.c_str(), &actions, &attributes, exec_list(arguments).data(), own_environment());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failure("{}", errno_text(error));
  return pid;
}

Result<> spawn_helper(const std::string& path, std::vector<std::string> arguments, int descriptor, int as) {
  return spawn_with_descriptor(path, std::move(arguments), descriptor, as).map([](int pid) {
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
  });
}

NotStarted become_command(const CommandSpec& command) { return not_started(command, execute(command)); }

Result<std::string> capture_output(const CommandSpec& command, const std::function<void()>& prepare) {
  std::array pipes{make_pipe(), make_pipe()};
  for (const auto& pipe : pipes) {
    if (!pipe) return propagate(pipe);
  }
  const auto pid = spawn_command(command, [&] {
    discard_stream(STDIN_FILENO);
    dup2(pipes[0]->write_end.get(), STDOUT_FILENO);
    dup2(pipes[1]->write_end.get(), STDERR_FILENO);
    prepare();
  });
  if (!pid) return failure("{}", pid.error().message);
  for (auto& pipe : pipes) pipe->write_end.close();
  const auto [output, complaint] = drain(pipes[0]->read_end, pipes[1]->read_end);
  int status = 0;
  while (waitpid(*pid, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return output;
  if (!trim(complaint).empty()) return failure("{}", printable(trim(complaint)));
  return failure("{} failed with status {}", printable(command.arguments.front()), exit_status_of(status));
}

std::string own_path() {
  std::array<char, 4096> path{};
  return readlink(kOwnProgram, path.data(), path.size() - 1) > 0 ? path.data() : "gpuvane";
}

std::vector<char*> exec_list(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gpuvane
