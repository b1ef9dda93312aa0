#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/checks/comparison.h"
#include "report/charts/chart.h"
#include "text/json_writer.h"
#include "text/table.h"

namespace gpuvane {

// "after.gpv took 12% more time and 25% more GPU memory than before.gpv. New in it: starved."
std::string comparison_answer(const Comparison& comparison);

inline constexpr std::string_view kSingleRunsNote =
    "One run of each cannot tell a change from noise. For a verdict, use gpuvane bench, or compare groups of "
    "recordings, with vs between them.";

// Sentences that say which figures are the job's own, and which the card's.
std::string describe_whose_figures(const Comparison& comparison);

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
// "figures_of", which gives "job" or "card" for each measure but the duration.
void write_whose_figures(JsonWriter& json, const Comparison& comparison);

// The findings of the runs, numbered as in their charts.
std::string compared_findings_html(std::span<const charts::ChartedRun> runs);

// `series` has an entry for each run.
std::string comparison_html(const Comparison& comparison, std::span<const charts::RunSeries> series);

}  // namespace gpuvane
