#pragma once

// Parses the kernel's files that have one key and value on each line, such as "PPid:\t1" or "DRIVER=xe".

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "base/units.h"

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

// Returns the whole number with which that value starts, times `scale`. A unit after it, as in "12 kB", is ignored.
inline std::optional<double> find_number(std::string_view lines, std::string_view key, char separator = ':',
                                         double scale = 1) {
  const std::string_view value = find_entry(lines, key, separator);
  const auto number = parse_integer<std::uint64_t>(value.substr(0, value.find_first_of(" \t")));
  return number ? std::optional(static_cast<double>(*number) * scale) : std::nullopt;
}

}  // namespace gpuvane
