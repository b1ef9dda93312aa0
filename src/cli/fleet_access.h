#pragma once

// What the commands that read from Prometheus share.

#include <optional>
#include <vector>

#include "cli/command.h"
#include "cli/read_options.h"
#include "importers/prometheus/fleet_reader.h"

namespace gpuvane {

// A command's own options, followed by those that open_fleet() takes.
std::vector<Option> with_fleet_options(std::vector<Option> own);

struct FleetAccess {
  prometheus::Server server;
  std::string match;
};

// Nothing without --prometheus. It does not yet ask the server anything.
Result<std::optional<FleetAccess>> open_fleet(const Arguments& arguments);

// A duration in --from or --to is so long ago. `fleet` must outlive the result.
Result<prometheus::History> open_history(const FleetAccess& fleet, const ReadOptions& options);

}  // namespace gpuvane
