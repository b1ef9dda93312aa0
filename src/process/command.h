#pragma once

// The process layer starts other programs and stays out of their way. This header spawns one command; supervisor.h runs
// a command in the foreground and passes signals on; detach.h leaves a process behind; message.h is how gpuvane's own
// processes tell each other things; and shell_line.h builds command lines for a shell.
//
// Nothing here loads a GPU driver. Whatever forks must be called before any thread has started, because the child would
// inherit the locks that other threads hold.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "process/shell_quote.h"

namespace gpuvane {

// A variable without a value is removed.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

// Our own binary, even after an upgrade has replaced its file.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

// The path of our own binary, for other processes to call it by.
std::string own_path();

struct CommandSpec {
  std::vector<std::string> arguments;
  EnvironmentChanges environment;
  std::string program;  // the file to run, if that is not the first argument
};

// The exit statuses that a shell gives when it cannot start a command.
inline constexpr int kCannotRun = 126;
inline constexpr int kNotFound = 127;

struct NotStarted {
  int status;
  std::string message;
  // True if we ran out of descriptors or processes, in which case become_command() may still work.
  bool is_resource_exhaustion = false;
};

// Starts the command as our child, and gives its pid. `prepare` runs in the child. Call it before any thread has
// started.
tl::expected<int, NotStarted> spawn_command(const CommandSpec& command, const std::function<void()>& prepare);

// Starts a child that has all signals blocked, and has `descriptor` under the number `as`. Gives its pid. Unlike the
// functions that fork, this and the next may be called while threads run.
Result<int> spawn_with_descriptor(const std::string& path, std::vector<std::string> arguments, int descriptor, int as);

// The same for a helper that at once forks and exits. It waits for that exit.
Result<> spawn_helper(const std::string& path, std::vector<std::string> arguments, int descriptor, int as);

// Replaces this process with the command. It returns only if it cannot.
NotStarted become_command(const CommandSpec& command);

// Runs a helper program to its end and returns its stdout. If it fails, the error holds its stderr. `prepare` runs in
// the child.
Result<std::string> capture_output(const CommandSpec& command, const std::function<void()>& prepare = [] {});

// The null-terminated list that exec takes. It points into `words`.
std::vector<char*> exec_list(std::vector<std::string>& words);

}  // namespace gpuvane
