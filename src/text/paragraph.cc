#include "text/paragraph.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace gpuvane {
namespace {

// The number of bytes at the start of `text` that fit into `width` columns. The text must be wider than that.
std::size_t bytes_that_fit(std::string_view text, std::size_t width) {
  constexpr std::size_t kEllipsisBytes = std::string_view("…").size();
  // The added space and column make ellipsize() cut exactly at `width`, before its own mark.
  return ellipsize(std::string(text) + ' ', width + 1).size() - kEllipsisBytes;
}

}  // namespace

std::string join_with_and(const std::vector<std::string>& items) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::vector<std::string> wrap_words(std::string_view text, int width, LongWords long_words) {
  const std::size_t columns = std::max(width, 2);  // one character can take two
  std::vector<std::string> lines;
  while (display_width(text) > columns) {
    std::size_t cut = bytes_that_fit(text, columns);
    if (const std::size_t space = text.rfind(' ', cut); space != std::string_view::npos && space > 0) {
      cut = space;
    } else if (long_words == LongWords::keep_whole) {
      cut = std::min(text.find(' ', cut), text.size());
    }
    lines.emplace_back(text.substr(0, cut));
    text = trim(text.substr(cut));
  }
  if (!text.empty()) lines.emplace_back(text);
  return lines;
}

std::string indented_paragraph(std::string_view text, std::size_t indent, std::size_t width) {
  const int columns = static_cast<int>(width) - static_cast<int>(indent);
  std::string paragraph;
  for (const std::string& line : wrap_words(trim(text), columns, LongWords::keep_whole)) {
    paragraph += fmt::format("{:{}}{}\n", "", indent, line);
  }
  return paragraph.empty() ? "\n" : paragraph;
}

}  // namespace gpuvane
