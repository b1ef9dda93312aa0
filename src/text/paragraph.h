#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane {

// "A", "A and B", "A, B and C"
std::string join_with_and(const std::vector<std::string>& items);

// What becomes of a word that is wider than a line.
enum class LongWords {
  keep_whole,  // so that a path can still be copied
  split,       // for a screen, which cannot show more than its width
};

// Breaks printable text at its spaces into lines of at most `width` columns.
std::vector<std::string> wrap_words(std::string_view text, int width, LongWords long_words);

// The text as lines that begin with `indent` spaces and end within `width` columns. Long words stay whole.
std::string indented_paragraph(std::string_view text, std::size_t indent, std::size_t width);

}  // namespace gpuvane
