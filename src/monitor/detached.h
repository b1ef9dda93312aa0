#pragma once

// A monitor that goes on in the background until `gpuvane stop` collects what it would have printed.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "monitor/registry.h"
#include "monitor/runner.h"

namespace gpuvane {

// Stores the summary, as Markdown, for `gpuvane stop`.
using KeepSummary = std::function<Result<>(std::string_view markdown)>;

// Both run in the background process, and return its exit status.
struct DetachedCallbacks {
  std::function<int(MonitorContext, const KeepSummary&)> monitor;
  std::function<int(const Error&)> report_failure;  // for an error before `monitor` could be called
};

// Starts the background process. Returns 0 once that has taken its first sample, and else its exit status. Until then
// it shares our stderr and Ctrl-C; from then on its stderr is kept for `gpuvane stop`. Call this before any thread has
// started.
Result<int> start_detached(const std::optional<std::string>& name, const DetachedCallbacks& callbacks);

struct StoppedMonitor {
  MonitorEntry entry;  // the caller removes it once the summary is safely delivered
  std::string summary;
  std::string messages;
  Result<int> exit_status;  // an error if the monitor could not finish
};

// Posts a stop to the owner of a named mailbox, and waits for it to close that. Returns false if it has not done so in
// time, and true also if the mailbox has no owner. Fails with the errno.
tl::expected<bool, int> stop_owner_of(const std::string& mailbox_path);

// Ends the monitor if it is still running, and reads what it left.
Result<StoppedMonitor> stop_detached(const std::optional<std::string>& name);

}  // namespace gpuvane
