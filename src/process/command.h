#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace gpuvane {

// A variable without a value is removed.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

// Our own binary, even after an upgrade has replaced its file.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

// Its path, for other processes to call it by.
std::string own_path();

struct CommandSpec {
  std::vector<std::string> arguments;
  EnvironmentChanges environment;
  std::string program;  // if it is not the first argument
};

// A shell's exit statuses.
inline constexpr int kCannotRun = 126;
inline constexpr int kNotFound = 127;

struct NotStarted {
  int status;
  std::string message;
  bool is_resource_exhaustion = false;  // of descriptors or processes: become_command() may still work
};

// Starts the command as our child, and gives its pid. `prepare` runs in the child. Call it before any thread has
// started.
tl::expected<int, NotStarted> spawn_command(const CommandSpec& command, const std::function<void()>& prepare);

// Replaces this process. Returns only if it cannot.
NotStarted become_command(const CommandSpec& command);

// Runs a helper to its end, and gives its stdout; or, if it fails, an error with what it said. `prepare` is as above.
Result<std::string> capture_output(const CommandSpec& command, const std::function<void()>& prepare = [] {});

// The list that exec takes. It points into `words`.
std::vector<char*> exec_list(std::vector<std::string>& words);

// The arguments as one line that a shell would read back the same.
std::string quote_command(const std::vector<std::string>& arguments);

using Placeholders = std::map<std::string, std::string, std::less<>>;

// Replaces each "{name}" that has a value. Other braces, "${name}" and the values themselves are left alone.
std::string fill_placeholders(std::string_view text, const Placeholders& values);

// The same in a line for a shell, where each value stays one literal word even if its placeholder is within quotes.
std::string fill_shell_line(std::string_view line, const Placeholders& values);

}  // namespace gpuvane
