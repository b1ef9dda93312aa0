#pragma once

// The layout of rows whose columns have names, from a header or from the user.

#include <optional>
#include <span>

#include "importers/table/layout.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Nothing unless the line is a header, and rows that fit it follow. `given` columns, if any, replace its names.
std::optional<Layout> read_header(const Line& line, std::span<const Column> given, Warnings& warnings);

// Nothing unless the line is a row of the given columns.
std::optional<Layout> fit_columns(const Line& line, std::span<const Column> given, Warnings& warnings);

}  // namespace gpuvane::importers
