#pragma once

// The parts that the reports on groups of runs share.

#include <string>
#include <vector>

#include "report/groups/group_report.h"
#include "text/table.h"

namespace gpuvane {

// "1.213 s", "48.2 ms", "20480 MiB". Times and metrics get four digits, and other values under 1000 get `decimals`.
std::string group_value_text(const GroupMeasure& measure, std::optional<double> value, int decimals = 1);

// "+9.8%"
std::string signed_percent_text(double percent);

// A group's label, cut to fit in a column or a sentence. It is its letter if two labels would then be alike.
std::string short_label(const GroupComparison& comparison, std::size_t group);

// The measure as a sentence names it: "peak GPU memory".
std::string measure_noun(const GroupMeasure& measure);

Table group_commands_table(const GroupComparison& comparison);

// Each change with its interval and verdict. It is empty if there is only one group.
Table group_changes_table(const GroupComparison& comparison);

// The median, deviation and range of each measure in each group.
Table group_spreads_table(const GroupComparison& comparison);

// The report's setting, and how to read the table.
std::string group_caption(const GroupReport& report);

// The report's own notes, and why verdicts are missing.
std::vector<std::string> group_notes(const GroupReport& report);

}  // namespace gpuvane
