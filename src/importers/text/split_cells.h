#pragma once

#include <string_view>
#include <vector>

#include "importers/table/layout.h"

namespace gpuvane::importers {

using Cells = std::vector<std::string_view>;

// Replaces the contents of `cells`, whose storage is thus reused. Cells come trimmed and without their quotes.
void split_cells(std::string_view line, Separator separator, Cells& cells);
Cells split_cells(std::string_view line, Separator separator);

// The separator that a row seems to have.
Separator guess_separator(std::string_view row);

}  // namespace gpuvane::importers
