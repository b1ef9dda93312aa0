#pragma once

// What supervising a command needs beyond POSIX. process_control_linux.cc and process_control_macos.cc supply it.

#include <csignal>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// Takes one of these blocked signals, and gives its number. It may give up sooner than `longest`, with -1.
int take_signal(const sigset_t& signals, std::optional<Duration> longest = std::nullopt);

// Our descendants' orphans become our children. macOS cannot do that.
void adopt_orphans();

// The name that `pkill` sees, and the command line that `ps` and `pkill -f` see. macOS can change neither.
void rename_process(std::string_view name);
void replace_command_line(std::string_view text);

// The end of our parent will raise this signal; 0 takes that back.
void signal_when_orphaned(int signal);

// One that nobody else sends.
int spare_signal();

}  // namespace gpuvane
