#pragma once

// A wrapper's headings are loose words, so that they are held against the cells below them.

#include <span>

#include "importers/columns/column_profile.h"
#include "importers/table/layout.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Changes or skips the columns whose cells cannot be what their heading seemed to say.
void check_headings(const Cells& headings, std::span<const ColumnProfile> cells, Layout& layout);

void warn_of_headings(const Cells& headings, std::span<const ColumnProfile> cells, const Layout& layout,
                      Warnings& warnings);

}  // namespace gpuvane::importers
