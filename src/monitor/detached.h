#pragma once

#include <optional>
#include <string>

#include "cli/monitor/session.h"

namespace gpuvane {

// Starts a monitor in the background, and returns when it has taken its first sample or has failed.
Result<int> monitor_detached(MonitorSettings settings, const std::optional<std::string>& name);

// Ends it if it still runs, prints what it would have printed, and returns its exit status.
Result<int> stop_detached(const std::optional<std::string>& name);

}  // namespace gpuvane
