#pragma once

#include <string>
#include <vector>

#include "cli/monitor/session.h"

namespace gpuvane {

// Runs a command and monitors it from a process beside it, so that whatever befalls the monitor, the command runs and
// its exit status is returned.
Result<int> monitor_command_run(MonitorSettings settings, const std::vector<std::string>& command);

// Becomes the command, if there is one. Otherwise, or if it cannot, gives the exit status.
int run_unmonitored(const std::vector<std::string>& command);

}  // namespace gpuvane
