#pragma once

// Says what a heading means. A heading is the name of one column, in a header line or in --columns.

#include <string_view>

#include "importers/table/layout.h"

namespace gpuvane::importers {

// Accepts gpuvane's names, nvidia-smi's, and those that wrapper scripts make up: "memory.used [MiB]", "GPU Temp (C)",
// "mem_used_gb". An unknown heading gives a column to skip.
TableColumn column_named(std::string_view heading);

// "memory.used [MiB]" becomes "memory.used".
std::string_view without_unit(std::string_view heading);

// Whether the heading looks like one of nvidia-smi's. --columns takes even those that gpuvane does not read.
bool is_smi_name(std::string_view heading);

// Whether only the cells can tell what the heading means: "gpu", "id", "memory".
bool is_vague(std::string_view heading);

// Applies the unit in `heading`, if it has one that suits the column.
void take_unit_from(std::string_view heading, TableColumn& column);

}  // namespace gpuvane::importers
