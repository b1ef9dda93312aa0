#include "process/command.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "process/child.h"
#include "process/detach.h"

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

// `spell` gets the text so far and a value.
template <typename Spell>
std::string fill_with(std::string_view text, const Placeholders& values, Spell spell) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_open = text[at] == '{' && (at == 0 || text[at - 1] != '$');
    const std::size_t end = may_open ? text.find_first_of("{}", at + 1) : std::string_view::npos;
    const bool is_closed = end != std::string_view::npos && text[end] == '}';
    const auto value = is_closed ? values.find(text.substr(at + 1, end - at - 1)) : values.end();
    if (value == values.end()) {
      filled += text[at];
    } else {
      filled += spell(filled, value->second);
      at = end;
    }
  }
  return filled;
}

// Where a shell stands at the end of a text.
struct ShellContext {
  std::string open = "(";  // quotation marks, backticks and brackets. Quoting starts afresh within the last two.
  bool after_backslash = false;
  bool in_comment = false;

  explicit ShellContext(std::string_view text) {
    char before = ' ';
    for (const char c : text) before = take(c, before) ? c : '\0';
  }

  bool is_quoted() const { return open.back() == '\'' || open.back() == '"'; }

  // False if `c` has no meaning of its own.
  bool take(char c, char before) {
    const char within = open.back();
    if (std::exchange(after_backslash, false)) return false;
    in_comment &= c != '\n' && (c != '`' || within != '`');
    if (in_comment) return false;
    if (c == (within == '(' ? ')' : within)) {
      if (open.size() > 1) open.pop_back();
    } else if (within == '\'') {
      return false;
    } else if (c == '`' || (is_quoted() ? c == '(' && before == '$' : c == '"' || c == '\'' || c == '(')) {
      open += c;
    } else {
      after_backslash = c == '\\';
      in_comment = c == '#' && !is_quoted() && (is_space(before) || before == ';');
    }
    return true;
  }
};

std::string spell_for_shell(std::string_view before, const std::string& value) {
  std::string word = quote_command({value});
  if (word == value) return word;
  const ShellContext context(before);
  if (context.is_quoted()) word = context.open.back() + word + context.open.back();
  if (context.in_comment) std::ranges::replace(word, '\n', ' ');
  const bool in_backticks = context.open.find('`') != std::string::npos;
  std::string spelled;
  // A backslash before the placeholder would take the first quotation mark for itself.
  if (context.after_backslash) spelled = in_backticks ? "\\\\" : "\\";
  for (const char c : word) {
    if (in_backticks && (c == '`' || c == '\\')) spelled += '\\';
    spelled += c;
  }
  return spelled;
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

std::string quote_command(const std::vector<std::string>& arguments) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
  std::string line;
  for (const std::string& argument : arguments) {
    if (!line.empty()) line += ' ';
    if (!argument.empty() && argument.find_first_not_of(kPlain) == std::string::npos) {
      line += argument;
      continue;
    }
    line += '\'';
    for (const char c : argument) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

std::string fill_placeholders(std::string_view text, const Placeholders& values) {
  return fill_with(text, values, [](std::string_view /*before*/, const std::string& value) { return value; });
}

std::string fill_shell_line(std::string_view line, const Placeholders& values) {
  return fill_with(line, values, spell_for_shell);
}

}  // namespace gpuvane
