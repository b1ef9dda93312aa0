#pragma once

// Wrapper scripts use loose headings: "gpu" may be an index, a name or a load. So the meaning that a heading suggests
// is compared with the cells below it, and corrected.

#include <span>

#include "importers/columns/column_profile.h"
#include "importers/table/layout.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Changes or skips the columns whose cells cannot be what their heading seemed to say.
void correct_columns(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout);

// Warns of a column that was read as a fraction, or as the index although its heading does not say so.
void warn_of_guesses(const Cells& headings, const TableLayout& layout, Warnings& warnings);

}  // namespace gpuvane::importers
