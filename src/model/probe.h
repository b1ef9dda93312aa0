#pragma once

// What --probe reports from inside a job's Python processes: the state of each framework's allocator, which hides the
// live memory from the driver.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/stack.h"

namespace gpuvane {

// A process reports only this many lines for each card, those that hold the most.
inline constexpr std::size_t kMostMemoryLines = 64;

// Recordings store these codes, so add new ones only at the end.
enum class Framework : std::uint8_t { pytorch, jax };

// The live blocks that were allocated at one line: the innermost frame of the user's own code.
struct LineMemory {
  StackFrame where;
  double mib = 0;
  std::uint64_t blocks = 0;

  friend bool operator==(const LineMemory&, const LineMemory&) = default;
};

// The allocator of one process on one card.
struct AllocatorReading {
  int pid = 0;
  std::optional<int> gpu;  // gpuvane's index; empty if the card could not be told
  Framework framework = Framework::pytorch;
  double allocated_mib = 0;              // in live tensors
  std::optional<double> reserved_mib;    // taken from the driver, whether live or cached
  std::optional<double> fragmented_mib;  // free, but in segments that also have live blocks
  std::optional<std::uint64_t> retries;  // how often the allocator has emptied its cache to find room
  // Largest first. Listing them costs the job more, so this is null in most readings.
  std::shared_ptr<const std::vector<LineMemory>> lines;
};

// An allocation that failed. The job may have caught the error and gone on.
struct FailedAllocation {
  AllocatorReading allocator;  // at that moment, with its lines where they are known
  double requested_mib = 0;
  std::optional<double> free_mib;   // on the card
  std::optional<StackFrame> where;  // the user's line that asked
};

// An exception that ended a process.
struct UncaughtError {
  int pid = 0;
  std::string text;  // as the last line of a traceback: "ValueError: bad shape"
  std::optional<StackFrame> where;
};

// What the probes have sent since the previous frame, or since the last frame of the run.
struct ProbeReports {
  std::vector<AllocatorReading> allocators;  // the latest for each process and card that sent one
  std::vector<FailedAllocation> failures;
  std::vector<UncaughtError> errors;
  std::vector<std::string> problems;  // why a probe could not load or has switched itself off; each is given once
};

}  // namespace gpuvane
