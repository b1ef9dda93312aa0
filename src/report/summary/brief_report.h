#pragma once

// The short report, for a coding agent or a glance: the verdicts, causes and lines, in under 40 lines however large the
// run is. Of a process outside the job it has neither the command line nor the name, because another user chose those,
// and could have written them to mislead whoever reads them.

#include <string>

#include "analysis/fleet/fleet_summary.h"

namespace gpuvane {

std::string brief_markdown(const FleetSummary& fleet);

// One line. The findings have the keys that they have in a summary, but no stacks.
std::string brief_json(const FleetSummary& fleet);

}  // namespace gpuvane
