#pragma once

// Adds up who held which card, from any stored run.
//
// A sample stands for the time since the sample before it in the same file, unless that time is a gap. All other time
// was not observed, and adds to nobody's hours. Files are not joined, because the time between two of them was not
// observed however short it is. history/thinning.h relies on these rules to drop samples without changing any sum.

#include <optional>

#include "model/fleet.h"
#include "model/usage.h"

namespace gpuvane {

struct UsageQuestion {
  WallTime now;
  // Without these, the window begins and ends with the samples.
  std::optional<WallTime> from;
  std::optional<WallTime> to;
  // For a source whose samples come at exact steps. Even one that is missing is then a gap.
  std::optional<Duration> step;
};

// Fails if the source does, or if it has no dated sample in the window.
Result<UsageReport> tally_usage(const RunSource& source, const UsageQuestion& question);

}  // namespace gpuvane
