#pragma once

// Finds the layout of a table whose columns have names, from a header line or from --columns.
//
// A header is split with each separator in turn. column_names.h says what its headings mean, that is compared with the
// cells below them, and the layout is accepted only if a row really parses with it. columns/inferred_layout.h handles
// tables without names.

#include <optional>
#include <span>

#include "importers/table/layout.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Gives a layout if the line is a header and rows that fit it follow. If there are `given` columns, they replace the
// header's names.
std::optional<TableLayout> read_header(const Line& line, std::span<const TableColumn> given, Warnings& warnings);

// Gives a layout if the line is a row of the given columns, with any separator.
std::optional<TableLayout> fit_columns(const Line& line, std::span<const TableColumn> given, Warnings& warnings);

}  // namespace gpuvane::importers
