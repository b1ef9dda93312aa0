#pragma once

// The reports of `compare` on groups of recordings. They are those of `bench`, with what only recordings have.

#include <span>
#include <string>

#include "analysis/checks/recorded_groups.h"
#include "report/charts/chart.h"

namespace gpuvane {

std::string recorded_groups_markdown(const RecordedGroups& groups);
std::string recorded_groups_json(const RecordedGroups& groups);

// `charted` has the telling run of each group, as far as it could be read again.
std::string recorded_groups_html(const RecordedGroups& groups, std::span<const charts::ChartedRun> charted);

}  // namespace gpuvane
