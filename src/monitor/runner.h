#pragma once

// Runs a monitor session in a process that exists for it, whether in the foreground, beside a command or detached.

#include <functional>
#include <optional>
#include <string>

#include "analysis/summary.h"
#include "engine/access.h"
#include "host/process_identifier.h"
#include "monitor/mailbox.h"
#include "monitor/probe/probe_endpoint.h"
#include "monitor/settings.h"
#include "stacks/memory_opener.h"

namespace gpuvane {

struct WatchedCommand {
  std::string line;
  CommandTree tree;
  MemoryOpener open_memory;
  // Is called with the first frame in hand, and returns whether the command has then started.
  std::function<bool()> wait_for_start;
  // Tells the supervisor that --end-hung is about to signal the job.
  std::function<void()> tell_ending_hung;
  std::shared_ptr<const ProbeEndpoint> probe;  // null without --probe
};

// What differs between a monitor in the foreground, one beside a command and a detached one.
struct MonitorContext {
  Mailbox& mailbox;
  std::optional<WatchedCommand> command;
  std::function<void()> on_first_sample;  // may be empty; runs on the sampling thread
};

// How the caller shows the run. None may be empty.
struct MonitorCallbacks {
  OnMessage say;
  OnMessage warn;
  std::function<bool(const Frame&)> on_frame;       // runs on the sampling thread, and ends sampling by returning false
  std::function<void(const Finding&)> on_critical;  // once for each; during the run, on the sampling thread
  std::function<void()> on_ending_hung;             // --end-hung is about to signal the job
  std::function<void(const Summary&)> on_summary;
};

struct MonitorOutcome {
  bool is_recording_incomplete = false;
};

// Starts an engine, and samples until a limit is reached, every GPU is lost or the mailbox says stop. With a command,
// it then waits for the mailbox to report the command's end, which --end-hung may bring about. Once sampling has
// started, `on_summary` is called even if the result is an error.
Result<MonitorOutcome> run_monitor(const MonitorSettings& settings, MonitorContext context, MonitorCallbacks callbacks);

}  // namespace gpuvane
