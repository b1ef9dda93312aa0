#pragma once

// Tells memory that keeps growing from everything else that memory does. docs/findings.md gives the rule in words.

#include <optional>

#include "analysis/leak/memory_trace.h"

namespace gpuvane {

struct Growth {
  Span span;
  double mib_per_s = 0;
  double from_mib = 0;
  double to_mib = 0;
  double latest_mib = 0;  // with the job's passing use, which `to_mib` may leave out
  bool filled_card = false;
};

bool is_long_enough_to_judge(const MemoryTrace& trace);

// Growth that lasts to the end of the trace, or until it reaches `ceiling_mib`.
std::optional<Growth> find_growth(const MemoryTrace& trace, std::optional<double> ceiling_mib);

}  // namespace gpuvane
