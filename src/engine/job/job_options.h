#pragma once

#include <optional>

#include "base/time.h"
#include "host/process_identifier.h"
#include "stacks/memory_opener.h"

namespace gpuvane {

// Says which job to watch, and how closely.
struct JobOptions {
  CommandTree tree;
  MemoryOpener open_memory;            // if empty, no stacks are read
  std::optional<Duration> hang_after;  // goes into each sample
};

}  // namespace gpuvane
