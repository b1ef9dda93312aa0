#pragma once

// Decides whether a job's memory keeps growing, as opposed to warming up, stepping up once, or rising and falling.
//
// It tries ever shorter stretches at the end of the job's trace, each at several resolutions. A stretch is reduced to a
// few levels, and a line is fitted to them. It is a leak if the line is steep and certain enough, and if it passes a
// test against each healthy shape that looks similar. docs/findings.md gives the rule for users.

#include <optional>

#include "analysis/leak/memory_trace.h"

namespace gpuvane {

struct Growth {
  Span span;
  double mib_per_s = 0;
  double from_mib = 0;  // this and `to_mib` are the ends of the fitted line
  double to_mib = 0;
  double latest_mib = 0;     // includes short-lived allocations, which the line may leave out
  bool filled_card = false;  // the growth ended because it reached the ceiling
};

// `allocator` is the live memory within one process, as --probe reports it.
enum class MemoryPlace { card, host, allocator };

bool is_long_enough_to_judge(const MemoryTrace& trace, MemoryPlace place);

// Whether the trace grows as a leak does, but too unevenly to be sure after so short a time. A caching allocator turns
// a steady leak into such a staircase.
bool needs_longer_to_judge(const MemoryTrace& trace);

// Finds growth that lasts to the end of the trace, or until it reaches `ceiling_mib`.
std::optional<Growth> find_growth(const MemoryTrace& trace, std::optional<double> ceiling_mib, MemoryPlace place);

}  // namespace gpuvane
