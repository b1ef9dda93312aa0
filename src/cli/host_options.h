#pragma once

// The options of the commands that ask other hosts through ssh.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "cli/command.h"

namespace gpuvane {

// The `shared_section` of these commands, so that one list in the configuration serves them all.
inline constexpr std::string_view kLabSection = "lab";

// A command's own options, followed by those that read_host_options() takes.
std::vector<Option> with_host_options(std::vector<Option> own);

struct HostOptions {
  std::vector<std::string> hosts;  // never empty
  Duration timeout = 4500ms;       // which leaves time to print within 5 s
};

// Returns nothing if no other host is to be asked. A list in the configuration gives way to a FILE and to --prometheus.
// Call this before open_fleet(), since --hosts in turn overrides a server in the configuration.
Result<std::optional<HostOptions>> read_host_options(const Arguments& arguments);

}  // namespace gpuvane
