#pragma once

// For the commands that read this user's history.

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "importers/runs/run_reader.h"
#include "model/usage.h"

namespace gpuvane {

inline constexpr Option kHistoryOption{
    "history", "", "Read what `gpuvane history` has recorded; --from counts back from now (default: 7d)"};

// What --from and --to mean where there is no run to count from. By default it is the last week.
Result<TimeWindow> window_before(WallTime now, RunSelection selection);

// Fails, and says what to do, if the history has no file that reaches into the window.
Result<std::vector<std::string>> find_history_files(TimeWindow window);

struct HistoryReading {
  std::vector<std::string> paths;
  ReadOptions options;  // they select the window
  bool has_thinned_days = false;
};

// Returns nothing without --history.
Result<std::optional<HistoryReading>> open_history(const Arguments& arguments, ReadOptions options);

}  // namespace gpuvane
