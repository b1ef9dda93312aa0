#pragma once

#include <span>
#include <string>

#include "analysis/fleet/fleet_summary.h"
#include "report/charts/chart.h"

namespace gpuvane {

std::string cluster_markdown(const Cluster& cluster);
std::string cluster_json(const Cluster& cluster);

// `charted` are the few nodes to draw.
std::string cluster_html(const Cluster& cluster, std::span<const charts::ChartedRun> charted);

}  // namespace gpuvane
