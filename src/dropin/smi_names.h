#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

// The heading of one of nvidia-smi's --query-gpu columns, up to driver R610, given by any of its names:
// "clocks.sm" gives "clocks.current.sm [MHz]".
std::optional<std::string> find_smi_heading(std::string_view name);

// The names of each column, the usual one first.
std::vector<std::vector<std::string>> all_smi_names();

}  // namespace gpuvane
