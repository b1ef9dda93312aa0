#pragma once

#include <string>
#include <vector>

#include "process/command.h"

namespace gpuvane {

// The command under `gpuvane monitor` with these options.
inline CommandSpec under_monitor(CommandSpec command, std::vector<std::string> options) {
  options.insert(options.begin(), {"gpuvane", "monitor"});
  options.emplace_back("--");
  command.arguments.insert(command.arguments.begin(), options.begin(), options.end());
  command.program = kOwnProgram;
  return command;
}

// A path that stays itself where % starts a pattern, as it does for `monitor` and sbatch.
inline std::string escape_percent(std::string_view path) {
  std::string escaped;
  for (const char c : path) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

}  // namespace gpuvane
