#pragma once

// Says what a heading means. A heading is the name of one column, in a header line or in --columns.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/table/layout.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Accepts gpuvane's names, nvidia-smi's, and those that wrapper scripts make up: "memory.used [MiB]", "GPU Temp (C)",
// "mem_used_gb". An unknown heading gives a column to skip.
TableColumn column_named(std::string_view heading);

// Gives a column for each heading. If two mean the same, only one is read: the one that has its name from the field
// table, or else the first.
std::vector<TableColumn> columns_named(std::span<const std::string_view> headings);

// Whether the heading looks like one of nvidia-smi's. --columns takes even those that gpuvane does not read.
bool is_smi_name(std::string_view heading);

// Whether only the cells can tell what the heading means: "gpu", "id", "memory".
bool is_vague(std::string_view heading);

// Applies the unit in `heading`, if it has one that suits the column.
void take_unit_from(std::string_view heading, TableColumn& column);

// Parse and format the value of --columns. An empty list gives no columns.
Result<std::vector<TableColumn>> parse_columns(std::string_view list, Warnings& warnings);
std::string format_columns(std::span<const TableColumn> columns);

}  // namespace gpuvane::importers
