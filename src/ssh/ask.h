#pragma once

// One question to many hosts at once.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"

namespace gpuvane::ssh {

// For each host, in the order given: its output, which is untrusted, or a printable line that says why there is none.
using Replies = std::vector<Result<std::string>>;

// Gets the first reply of a script (ssh/connection.h) from each host. It returns within `timeout`.
Replies ask_hosts(std::span<const std::string> hosts, std::string_view script, Duration timeout);

// Runs `gpuvane ARGUMENTS… --hosts none` on each host. The last two words keep a list in that host's configuration from
// passing the question on. The output must end with a line end.
Replies run_gpuvane_on(std::span<const std::string> hosts, const std::vector<std::string>& arguments, Duration timeout);

}  // namespace gpuvane::ssh
