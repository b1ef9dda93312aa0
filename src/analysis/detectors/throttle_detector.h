#pragma once

#include <array>
#include <optional>

#include "analysis/findings/finding_log.h"
#include "analysis/findings/throttle_reasons.h"
#include "analysis/stats/tally.h"

namespace gpuvane {

// Finds why a GPU's clocks were held down, and for what share of its working time.
class ThrottleDetector {
 public:
  ThrottleDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const Metrics& metrics);
  void finish();

 private:
  struct Spell {
    std::optional<Span> span;
    std::uint64_t samples = 0;
    Tally clock_mhz;
    Tally temperature_c;
    Tally power_w;
  };

  std::string evidence_of(const Spell& spell) const;

  int gpu_;
  FindingLog& log_;
  std::array<Spell, kThrottleReasons.size()> spells_;
  std::uint64_t working_samples_ = 0;
  Tally free_clock_mhz_;
};

}  // namespace gpuvane
