#pragma once

// `report` on one job's nodes, from their recordings or from Prometheus.

#include <optional>
#include <span>
#include <string>

#include "analysis/checks/check.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "importers/prometheus/fleet_reader.h"
#include "report/report_writer.h"

namespace gpuvane {

// Gives the exit status; or nothing, having written nothing, if the files are not of several nodes.
Result<std::optional<int>> report_nodes(std::span<const std::string> paths, const ReadOptions& reading,
                                        ReportFormat format, const std::vector<Check>& checks, Output& output);

Result<int> report_nodes(const prometheus::History& history, ReportFormat format, const std::vector<Check>& checks,
                         Output& output);

}  // namespace gpuvane
