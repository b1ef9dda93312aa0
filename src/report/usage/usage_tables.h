#pragma once

// What the text and the page of `gpuvane usage` share.

#include <optional>
#include <string>
#include <vector>

#include "model/usage.h"
#include "text/table.h"

namespace gpuvane {

std::string user_label(const std::string& user);
std::string hours_cell(std::optional<double> hours);
// It is 100% or 0% only if that is so.
std::string observed_cell(std::optional<double> percent);

// The hosts that have cards in the report, in order.
std::vector<std::string> hosts_in(const UsageReport& report);

// "node1", "3 hosts"
std::string usage_title(const UsageReport& report);
// "2026-03-01 10:00 to 2026-03-08 10:00 CET (7 d)"
std::string describe_window(TimeWindow window);

Table usage_by_user_table(const UsageReport& report);
Table usage_by_card_table(const UsageReport& report);
Table idle_holders_table(const UsageReport& report);
// What to say in place of that table if it is empty.
std::string describe_no_idle_holders(const UsageReport& report);

std::vector<std::string> usage_notes(const UsageReport& report);

}  // namespace gpuvane
