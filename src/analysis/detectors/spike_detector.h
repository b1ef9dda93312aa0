#pragma once

#include <optional>
#include <vector>

#include "analysis/findings/finding_log.h"

namespace gpuvane {

// Finds where a running job's memory jumps from a settled level and soon comes back. A rise that stays is a step, a
// rise on an empty or waiting card is a job starting, and a level that never settles is flicker: none is a spike.
class SpikeDetector {
 public:
  SpikeDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const Metrics& metrics);
  void finish();

 private:
  // A jump that has neither come back nor lasted long enough to be a step.
  struct Rise {
    double from_mib;
    double peak_mib;
    Span level;  // the time before the jump in which the job had been running
    bool card_had_worked;
  };

  void close_rises(const SamplePosition& now, double used_mib);
  void report(const Rise& rise, const SamplePosition& end);
  double smallest_jump() const;

  int gpu_;
  FindingLog& log_;
  std::vector<Rise> rises_;  // nested: a spike may stand on a rise that turns out to be a step
  std::optional<double> level_mib_;
  int settled_samples_ = 0;
  double total_mib_ = 0;
  SamplePosition occupied_since_;
  SamplePosition last_;
  bool has_worked_ = false;
};

}  // namespace gpuvane
