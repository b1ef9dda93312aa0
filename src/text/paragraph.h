#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpuvane {

// Printable text as indented lines of at most `width` columns. A longer word, such as a path, stays whole.
std::string wrap_words(std::string_view text, std::size_t indent, std::size_t width);

}  // namespace gpuvane
