#pragma once

// Tells how fast one series moved while another was found to grow.

#include <optional>

#include "analysis/leak/growth.h"

namespace gpuvane {

struct Trend {
  double mib_per_s = 0;
  double error = 0;  // the standard error of that rate

  bool is_rising() const { return mib_per_s > 5 * error; }
  bool is_surely_below(double rate) const { return mib_per_s + 2 * error < rate; }
};

// The slices of the trace that lie within the time of the growth.
std::span<const Slice> slices_during(const MemoryTrace& trace, const Growth& growth);

// The last third of the growth.
Growth last_part_of(const Growth& growth);

// Gives nothing unless the trace has readings over at least half of that time.
std::optional<Trend> trend_during(const MemoryTrace& trace, const Growth& growth);

}  // namespace gpuvane
