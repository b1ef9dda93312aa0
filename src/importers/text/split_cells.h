#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "importers/table/layout.h"

namespace gpuvane::importers {

using Cells = std::vector<std::string_view>;

// Splits a line into cells, trimmed and without their quotes. The first form replaces the contents of `cells`, so that
// reading a row allocates nothing.
void split_cells(std::string_view line, Separator separator, Cells& cells);
Cells split_cells(std::string_view line, Separator separator);

// Splits at any run of spaces and tabs, and joins with single spaces.
Cells split_words(std::string_view text);
std::string join_words(std::span<const std::string_view> words);

// The separator that a row seems to have.
Separator guess_separator(std::string_view row);

}  // namespace gpuvane::importers
