#pragma once

// The table of one sweep's jobs, which `gpuvane sweep` and `gpuvane jobs` print.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "launch/sweep/journal/folder.h"
#include "report/formats.h"
#include "text/table.h"

namespace gpuvane {

// There is a note for each row, which may be empty. They come at the ends of their rows, under `title`, if all of that
// fits the width. Otherwise each has a line of its own below its row.
std::string table_with_notes(const Table& table, const std::string& title, std::span<const std::string> notes,
                             std::size_t width);

// "0,1", "node3:0"
std::string describe_gpus(const JobStart& start);

// "exit 3", "out of GPU memory", "timed out"
std::string describe_ending(const JobEnd& end);

// A row for each of `jobs`, or for every job if that is empty. A text table is cut to `width` columns.
std::string format_jobs(const std::string& name, const SweepFolder& folder, std::vector<JobNumber> jobs,
                        OutputFormat format, std::size_t width);

}  // namespace gpuvane
