#pragma once

// The lines of a log that are neither headers nor rows.

#include <optional>
#include <string_view>

#include "importers/table/row.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

// Whether the line carries nothing: an empty row of a spreadsheet, which is all separators, a rule of dashes, or a
// Markdown fence.
bool is_blank(std::string_view line);
bool is_comment(std::string_view line);
// dmon's second header line: "# Idx W C …".
bool is_dmon_units(std::string_view line);
// Whether the line has bars, as a table for the screen does, or is a report's "Name : value". The gaps in such a
// line do not separate cells.
bool is_laid_out(std::string_view line);
// The heading of the summary that `gpuvane monitor` prints after its rows.
bool starts_summary(std::string_view line);
// Whether the line reads like an error message.
bool reports_failure(std::string_view line);

// If the line may be a time marker, this gives its time. A marker is a line such as "=== 2026-03-01 10:00:00.123 ===",
// or one that `date` wrote, and gives the time of the rows below it.
std::optional<std::string_view> find_marker_time(std::string_view line);

void warn_if_ambiguous(TimeStyle style, Warnings& warnings);

struct LostGpu {
  GpuLabel gpu;
  std::string_view why;
};

// Parses nvidia-smi's "Unable to determine the device handle for GPU2: 0000:3B:00.0: Unknown Error".
std::optional<LostGpu> find_lost_gpu(std::string_view line);

}  // namespace gpuvane::importers
