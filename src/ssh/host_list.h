#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpuvane::ssh {

// Parses names as ssh takes them, separated by commas: "gpu1,ann@gpu2". The result keeps their order and has no
// repeats. It is empty only for the word "none".
Result<std::vector<std::string>> parse_host_list(std::string_view list);

}  // namespace gpuvane::ssh
