#pragma once

#include <optional>

#include "host/procfs.h"
#include "model/metrics.h"

namespace gpuvane {

// The whole machine's CPU and memory use.
class LoadMeter {
 public:
  explicit LoadMeter(const std::string& root, Duration period = 0s) : proc_(root), period_(period) {}

  // CPU figures are means since the reading before, so the first has none. The kernel counts in steps of 10 ms, so
  // calls in quick succession, or within `period`, repeat the last reading.
  const Metrics& read(SteadyTime now);

 private:
  ProcFs proc_;
  Duration period_;
  SteadyTime due_;
  std::optional<CpuTicks> last_ticks_;
  Metrics load_;
};

}  // namespace gpuvane
