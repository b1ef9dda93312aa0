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

// The table with the blank line that Markdown needs before it, or nothing if it has no rows.
inline std::string spaced(const Table& table) { return table.empty() ? "" : '\n' + table.markdown(); }

// A heading and its body, or nothing if the body is empty.
inline std::string section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("\n### {}\n{}", title, body);
}

}  // namespace gpuvane::markdown
