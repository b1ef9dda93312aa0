#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/monitor/outputs.h"
#include "host/process_identifier.h"
#include "monitor/mailbox.h"

namespace gpuvane {

struct WatchedCommand {
  std::string line;
  CommandTree tree;
};

// What differs between a monitor in the foreground, one beside a command and a detached one.
struct MonitorContext {
  Mailbox& mailbox;
  std::optional<int> summary_stream;  // gets the summary unless the user named a file
  KeepSummary keep_summary;
  std::optional<WatchedCommand> command;
  std::function<void()> on_first_sample;  // runs on the sampling thread
};

// Samples until a limit is reached, every GPU is lost or the mailbox says stop. Then writes the summary, checks the
// gates, and gives the exit status.
Result<int> run_monitor(const MonitorSettings& settings, MonitorContext context);

Result<int> monitor_in_foreground(const MonitorSettings& settings);

}  // namespace gpuvane
