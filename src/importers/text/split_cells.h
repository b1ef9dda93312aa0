#pragma once

#include <string_view>
#include <vector>

#include "importers/table/layout.h"

namespace gpuvane::importers {

using Cells = std::vector<std::string_view>;

// Splits a line into cells, trimmed and without their quotes. The first form replaces the contents of `cells`, so that
// reading a row allocates nothing.
void split_cells(std::string_view line, Separator separator, Cells& cells);
Cells split_cells(std::string_view line, Separator separator);

// The separator that a row seems to have.
Separator guess_separator(std::string_view row);

}  // namespace gpuvane::importers
