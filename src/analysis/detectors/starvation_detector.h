#pragma once

#include <optional>

#include "analysis/findings/finding_log.h"
#include "analysis/stats/tally.h"

namespace gpuvane {

// Finds a job whose utilization dips at regular times, as when the GPU waits for each batch.
class StarvationDetector {
 public:
  StarvationDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const Metrics& metrics, const HostSample& host);
  void finish();

 private:
  // A cycle runs from the start of one dip to the start of the next.
  struct Cycles {
    std::uint64_t count = 0;
    std::uint64_t samples = 0;
    Duration time{};
    double lost_samples = 0;

    void add(const Span& cycle, double lost);
  };

  void begin_dip(const SamplePosition& now);
  std::string host_evidence() const;
  std::string advice() const;

  int gpu_;
  FindingLog& log_;

  // Of the present job.
  struct Rhythm {
    double busy_percent = 0;  // its level between dips
    double busy_mib = 0;
    bool in_dip = false;
    std::optional<SamplePosition> dip_start;
    std::uint64_t last_cycle_samples = 0;
    double lost_samples = 0;  // since `dip_start`
  } rhythm_;

  Cycles all_;
  Cycles regular_;  // those about as long as the one before
  std::optional<Span> span_;
  Tally busy_percent_;
  Tally cpu_when_busy_;
  Tally cpu_in_dips_;
  Tally io_wait_in_dips_;
};

}  // namespace gpuvane
