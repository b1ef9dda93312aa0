#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuvane {

// The heading of one of nvidia-smi's --query-gpu columns, up to driver R610, given by any of its names:
// "clocks.sm" gives "clocks.current.sm [MHz]".
std::optional<std::string> find_smi_heading(std::string_view name);

}  // namespace gpuvane
