#pragma once

// Sweeps as wholes: how many of their jobs are in each state, and the list of a host's sweeps.

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "launch/sweep/journal/folder.h"
#include "report/formats.h"
#include "text/json_writer.h"

namespace gpuvane {

// The number of jobs in each JobState.
using JobStateCounts = std::array<std::size_t, kJobStateNames.names.size()>;

// A failed job that will be retried counts as pending.
JobStateCounts count_states(const SweepFolder& folder);

// "3 done, 1 failed, 6 pending"
std::string describe_counts(const SweepFolder& folder);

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

void write_overview(JsonWriter& json, const SweepOverview& sweep);

// `write_more` adds members to the JSON document.
std::string format_sweeps(std::span<const SweepOverview> sweeps, OutputFormat format, std::size_t width,
                          const std::function<void(JsonWriter&)>& write_more);

}  // namespace gpuvane
