#pragma once

// As in a shell, a process that signal N has ended has the exit status 128 + N.

#include <optional>

namespace gpuvane {

constexpr int status_of_signal(int signal) { return 128 + signal; }

// Gives nothing for a status that stands for no signal.
constexpr std::optional<int> signal_of_status(int status) {
  return status > status_of_signal(0) ? std::optional(status - status_of_signal(0)) : std::nullopt;
}

}  // namespace gpuvane
