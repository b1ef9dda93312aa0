#pragma once

#include "monitor/settings.h"
#include "options/options.h"

namespace gpuvane {

Result<MonitorSettings> read_monitor_settings(const Arguments& arguments);

// Refuses a file whose extension promises another format, and a recording that exists. Call it before the monitored
// command starts, while refusing still costs nothing.
Result<> check_output_paths(const MonitorSettings& settings);

}  // namespace gpuvane
