#pragma once

// Turns a list of names, from a header line or from --columns, into a table's columns. The header of a known tool is
// read by its dialect, and only any other is guessed at.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/table/layout.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Gives a column for each heading. If two mean the same, only one is read: the one that has its name from the field
// table, or else the first.
std::vector<TableColumn> columns_named(std::span<const std::string_view> headings);

// Parse and format the value of --columns. An empty list gives no columns.
Result<std::vector<TableColumn>> parse_columns(std::string_view list, Warnings& warnings);
std::string format_columns(std::span<const TableColumn> columns);

}  // namespace gpuvane::importers
