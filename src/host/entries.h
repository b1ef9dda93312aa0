#pragma once

// Parses the kernel's files that have one key and value on each line, such as "PPid:\t1" or "DRIVER=xe".

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace gpuvane {

// Returns the trimmed value of the first line that starts with `key` and `separator`, or "" if no line does.
inline std::string_view find_entry(std::string_view lines, std::string_view key, char separator = ':') {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    if (line.starts_with(key) && line.substr(key.size()).starts_with(separator))
      return trim(line.substr(key.size() + 1));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  }
  return "";
}

}  // namespace gpuvane
