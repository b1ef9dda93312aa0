#pragma once

#include <span>
#include <string>

#include "analysis/fleet/fleet_summary.h"
#include "report/charts/chart.h"

namespace gpuvane {

std::string fleet_markdown(const FleetSummary& fleet);
std::string fleet_json(const FleetSummary& fleet);

// `charted` are the nodes that the charts show, which may be only a few of them.
std::string fleet_html(const FleetSummary& fleet, std::span<const charts::ChartedRun> charted);

}  // namespace gpuvane
