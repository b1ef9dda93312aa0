#pragma once

#include <optional>

#include "host/procfs.h"
#include "model/metrics.h"

namespace gpuvane {

// Measures the whole machine's CPU and memory use.
class LoadMeter {
 public:
  explicit LoadMeter(const std::string& root, Duration period = 0s) : proc_(root), period_(period) {}

  // CPU figures are means since the previous reading, so the first reading has none. A call within `period` of the last
  // reading repeats it. So does a call within 180 ms, because the kernel counts CPU time in steps of 10 ms.
  const Metrics& read(SteadyTime now);

 private:
  ProcFs proc_;
  Duration period_;
  SteadyTime due_;
  std::optional<CpuTicks> last_ticks_;
  Metrics load_;
};

}  // namespace gpuvane
