#pragma once

// What supervising a command needs beyond POSIX. process_control_linux.cc and process_control_macos.cc supply it.

#include <csignal>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// Waits for one of these signals, which must be blocked, and returns its number. It returns -1 if none came, and may do
// so before `longest` has passed.
int take_signal(const sigset_t& signals, std::optional<Duration> longest = std::nullopt);

// Makes the orphans of our descendants our own children. macOS cannot do that.
void adopt_orphans();

// These set the name that `pkill` sees, and the command line that `ps` and `pkill -f` see. macOS can change neither.
void rename_process(std::string_view name);
void replace_command_line(std::string_view text);

// Asks for this signal when our parent ends. 0 cancels the request.
void signal_when_orphaned(int signal);

// The flag that keeps posix_spawn() from copying our memory and running fork handlers, which an old glibc would do.
short spawn_without_fork();

// `environ`, which a library on macOS cannot name.
char** own_environment();

// A signal that no other program is likely to send us.
int spare_signal();

}  // namespace gpuvane
