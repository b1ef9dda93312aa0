#pragma once

// The lines of a log that are neither headers nor rows.

#include <optional>
#include <string_view>

#include "importers/table/row.h"

namespace gpuvane::importers {

// Nothing but separators, as a spreadsheet saves an empty row, a rule of dashes, or a Markdown fence.
bool is_blank(std::string_view line);
bool is_comment(std::string_view line);
bool is_dmon_units(std::string_view line);
bool starts_summary(std::string_view line);
bool reports_failure(std::string_view line);

// The time in "=== 2026-03-01 10:00:00.123 ===", or in a line that `date` wrote, if the line may be such a marker.
std::optional<std::string_view> find_marker_time(std::string_view line);

struct LostGpu {
  GpuLabel gpu;
  std::string_view why;
};

// "Unable to determine the device handle for GPU2: 0000:3B:00.0: Unknown Error"
std::optional<LostGpu> find_lost_gpu(std::string_view line);

}  // namespace gpuvane::importers
