#pragma once

// What the names of columns mean.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/table/layout.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// A name of gpuvane's, of nvidia-smi's or of a wrapper's own making: "memory.used [MiB]", "GPU Temp (C)",
// "mem_used_gb". An unknown one is a column to skip.
Column column_named(std::string_view heading);

bool is_dmon_header(std::span<const std::string_view> headings);

// Where two headings mean the same, the one that the field table names is read, or else the first.
std::vector<Column> columns_named(std::span<const std::string_view> headings);

// Whether nvidia-smi may have written this heading, though gpuvane has no use for it.
bool is_smi_name(std::string_view heading);

// Whether only the cells can tell what the heading means: "gpu", "id", "memory".
bool is_vague(std::string_view heading);

// Applies the unit in `heading`, if it has one that suits the column.
void take_unit_from(std::string_view heading, Column& column);

// The value of --columns, both ways. An empty list gives no columns.
Result<std::vector<Column>> parse_columns(std::string_view list, Warnings& warnings);
std::string format_columns(std::span<const Column> columns);

}  // namespace gpuvane::importers
