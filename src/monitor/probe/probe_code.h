#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

struct ProbeFile {
  std::string_view name;  // relative to monitor/probe/python
  std::string_view text;
};

std::span<const ProbeFile> probe_files();

// Writes the files that are missing or changed into a folder of this release's own below `parent`, and returns that.
Result<std::string> install_probe_code(const std::string& parent);

}  // namespace gpuvane
