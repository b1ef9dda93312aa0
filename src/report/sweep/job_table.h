#pragma once

// The tables that `gpuvane sweep` and `gpuvane jobs` print: the jobs of one sweep, and the sweeps of a host.

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/sweep/journal/folder.h"
#include "report/formats.h"
#include "text/json_writer.h"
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

// "3 done, 1 failed, 6 pending"
std::string describe_counts(const SweepFolder& folder);

// A row for each of `jobs`, or for every job if that is empty. A text table is cut to `width` columns.
std::string format_jobs(const std::string& name, const SweepFolder& folder, std::vector<JobNumber> jobs,
                        OutputFormat format, std::size_t width);

// The number of jobs in each JobState.
using JobStateCounts = std::array<std::size_t, kJobStateNames.names.size()>;

// A failed job that will be retried counts as pending.
JobStateCounts count_states(const SweepFolder& folder);

// What the list of sweeps says about one. Its text is printable.
struct SweepOverview {
  std::string name;
  std::string directory;
  std::string_view state;  // "running", "finished", or "stopped" if jobs are left but no launcher
  JobStateCounts counts{};
  WallTime launched;
  std::string command;
};

SweepOverview overview_of(const std::string& name, const SweepFolder& folder);

// `write_more` adds members to the JSON document.
std::string format_sweeps(std::span<const SweepOverview> sweeps, OutputFormat format, std::size_t width,
                          const std::function<void(JsonWriter&)>& write_more);

}  // namespace gpuvane
