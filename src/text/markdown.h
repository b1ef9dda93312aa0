#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "text/escape.h"
#include "text/table.h"

namespace gpuvane::markdown {

inline std::string bullets(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += fmt::format("- {}\n", escape_markdown_block(item));
  return text;
}

// With the blank line that a table needs before it; nothing if it is empty.
inline std::string spaced(const Table& table) { return table.empty() ? "" : '\n' + table.markdown(); }

// Nothing if there is no body.
inline std::string section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("\n### {}\n{}", title, body);
}

}  // namespace gpuvane::markdown
