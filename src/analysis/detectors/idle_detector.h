#pragma once

#include <bitset>
#include <optional>

#include "analysis/findings/finding_log.h"

namespace gpuvane {

// Finds where a busy GPU drops to 0% while its job still holds its memory. The quiet before a job, after it and between
// two jobs is no event, and neither is a sample or two.
class IdleDetector {
 public:
  using History = std::bitset<10>;

  IdleDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const Metrics& metrics);
  void finish();

 private:
  enum class Outcome { work_resumed, never_resumed };

  void follow(const SamplePosition& now, double percent, std::optional<double> used_mib);
  void close(const SamplePosition& end, Outcome outcome);

  int gpu_;
  FindingLog& log_;
  History recently_busy_;
  std::optional<double> busy_mib_;  // the memory in use when last busy
  std::optional<SamplePosition> idle_since_;
  std::optional<SamplePosition>
      stirring_since_;  // low readings that may yet prove to be a blip within the idle stretch
  SamplePosition last_;
};

}  // namespace gpuvane
