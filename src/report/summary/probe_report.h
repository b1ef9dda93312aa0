#pragma once

// What --probe saw, as a table, as sentences of plain text and as JSON. The first two are empty without a probe.

#include <string>
#include <vector>

#include "analysis/summary.h"
#include "text/json_writer.h"
#include "text/table.h"

namespace gpuvane {

// A row for each process and card.
Table allocator_table(const Summary& summary);

// Sentences on where the probe could not load or saw nothing.
std::vector<std::string> probe_caveats(const Summary& summary);

void write_probe_members(JsonWriter& json, const ProbeSummary& probe);

// "file", "line", "function", "blocks" and "mib".
void write_line_memory_members(JsonWriter& json, const LineMemory& line);

}  // namespace gpuvane
