#pragma once

// `gpuvane monitor -- COMMAND` uses three processes. The first supervises and never touches a GPU driver. Its children
// are the command and the monitor. So whatever happens to the monitor, the command runs to its end and its exit status
// is returned.
//
// The monitor starts first, and the command once there is a first sample, so that the figures cover all of its run.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "monitor/runner.h"
#include "process/command.h"

namespace gpuvane {

struct WrappedCallbacks {
  OnMessage warn;
  std::function<int(MonitorContext)> monitor;  // runs in the monitor's process, and returns its exit status
};

struct WrappedExit {
  int command_status = 0;
  bool was_interrupted = false;  // the command died of SIGINT
  bool was_group_interrupted = false;
  bool was_ended_as_hung = false;
  std::optional<int> monitor_status;  // none if the monitor did not start, was killed or is stuck
};

// Runs the command to its end. If descriptors or processes are too scarce to supervise it, and there are no checks to
// make, this process is replaced by the command. Call this before any thread has started.
tl::expected<WrappedExit, NotStarted> run_wrapped(const MonitorSettings& settings,
                                                  const std::vector<std::string>& command,
                                                  const WrappedCallbacks& callbacks);

}  // namespace gpuvane
