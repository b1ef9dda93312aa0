#include "target.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace gpuvane::fuzz {

void require(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: a requirement does not hold\n", where.file_name(), where.line());
  std::abort();
}

// The `text` target holds printable() itself against another reader of UTF-8.
void require_printable(std::string_view text, std::source_location where) { require(printable(text) == text, where); }

void require_lines(std::string_view text, std::source_location where) {
  for (const std::string_view line : split(text, '\n')) require_printable(line, where);
}

void require_json(std::string_view text, std::source_location where) {
  require_lines(text, where);
  require(nlohmann::json::accept(text), where);
}

std::vector<std::string_view> parts_of(std::string_view input) {
  constexpr std::string_view kDivider = "\n%%\n";
  std::vector<std::string_view> parts;
  while (!input.empty()) {
    parts.push_back(input.substr(0, input.find(kDivider)));
    input.remove_prefix(std::min(input.size(), parts.back().size() + kDivider.size()));
  }
  return parts;
}

std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(input.size(), line.size() + 1));
  return line;
}

}  // namespace gpuvane::fuzz
