#pragma once

// The text that makes cron or systemd bring the recorder back. gpuvane only prints it, and installs nothing.

#include <string>
#include <vector>

#include "base/error.h"

namespace gpuvane::history {

// Both take the words of a `gpuvane history start`, and fail if one of them cannot be written on a line.
Result<std::string> cron_lines(std::vector<std::string> start);
Result<std::string> user_unit(std::vector<std::string> start);

}  // namespace gpuvane::history
