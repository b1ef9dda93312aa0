#pragma once

// The options of the commands that read from Prometheus.

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "importers/prometheus/fleet_reader.h"

namespace gpuvane {

// A command's own options, followed by those that open_fleet() takes.
std::vector<Option> with_fleet_options(std::vector<Option> own);

struct FleetAccess {
  prometheus::ApiServer server;
  std::string match;  // the value of --match, without braces
};

// Returns nothing without --prometheus. The server is not asked anything yet.
Result<std::optional<FleetAccess>> open_fleet(const Arguments& arguments);

}  // namespace gpuvane
