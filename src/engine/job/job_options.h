#pragma once

#include <optional>

#include "base/time.h"
#include "host/process_identifier.h"
#include "stacks/memory_opener.h"

namespace gpuvane {

inline constexpr Duration kShortestMemoryPeriod = 900ms;

// Says which job to watch, and how closely.
struct JobOptions {
  CommandTree tree;
  MemoryOpener open_memory;            // if empty, no stacks are read
  std::optional<Duration> hang_after;  // goes into each sample
  // Keeping files open is cheaper. Inside the job it would use up the job's descriptors, and forks would inherit them.
  bool keeps_files_open = true;
  Duration shortest_memory_period = kShortestMemoryPeriod;  // between reads of its proportional memory
};

}  // namespace gpuvane
