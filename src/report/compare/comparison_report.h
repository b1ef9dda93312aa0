#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/checks/comparison.h"
#include "report/charts/collector.h"
#include "text/table.h"

namespace gpuvane {

// A row for each measure that some run has, and a column for each run; beside each value is its change from the first.
Table comparison_table(const Comparison& comparison);
Table phase_comparison_table(const Comparison& comparison);    // empty if no phases match
Table finding_comparison_table(const Comparison& comparison);  // how many of each kind; empty if there are none

// A line such as "In after.gpv: …" for each finding that is a warning or critical.
std::vector<std::string> serious_findings(const Comparison& comparison);

// Sentences about whatever makes the runs hard to compare, such as different cards.
std::vector<std::string> comparison_caveats(const Comparison& comparison);

std::string comparison_markdown(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);

// `series` has an entry for each run.
std::string comparison_html(const Comparison& comparison, std::span<const charts::RunSeries> series);

}  // namespace gpuvane
