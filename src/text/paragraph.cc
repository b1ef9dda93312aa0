#include "text/paragraph.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane {

std::string wrap_words(std::string_view text, std::size_t indent, std::size_t width) {
  std::string lines;
  std::string line;
  for (const std::string_view word : split(text, ' ')) {
    if (!line.empty() && indent + display_width(line) + 1 + display_width(word) > width) {
      lines += fmt::format("{:{}}{}\n", "", indent, std::exchange(line, {}));
    }
    line += fmt::format("{}{}", line.empty() ? "" : " ", word);
  }
  return lines + fmt::format("{:{}}{}\n", "", indent, line);
}

}  // namespace gpuvane
