// Stands in for the launcher's commands on systems that lack the file locks which reservations need.

#include "cli/command.h"

namespace gpuvane {

std::vector<Command> launch_commands() {
  std::vector<Command> commands;
  for (const std::string_view name : {"run", "submit", "sweep", "jobs", "pick", "bench", "shell-init"}) {
    commands.push_back({.name = name,
                        .summary = "Not available on this system",
                        .shared_section = "limits",
                        .refusal = "works only on Linux, whose file locks hold the reservations"});
  }
  return commands;
}

}  // namespace gpuvane
