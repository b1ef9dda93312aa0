#pragma once

#include <cstdint>
#include <optional>

#include "analysis/sample_position.h"
#include "analysis/stats/tally.h"

namespace gpuvane {

// Dips in utilization that come at regular times, and cost a fair share of a run.
struct RegularDips {
  Span span;
  std::uint64_t count = 0;
  Duration period{};  // nominal, as in SamplePosition
  double busy_percent = 0;
  double lost_share = 0;  // of the time in the span, against the busy level
};

// Finds regular dips, as when the GPU waits for each batch, even if it is busy for most of the time.
class DipCounter {
 public:
  void add(const SamplePosition& now, double percent);

  // The pause before the next job is not a dip.
  void end_job() { job_ = {}; }

  std::optional<RegularDips> regular_dips() const;

 private:
  // Totals over some cycles. A cycle runs from the start of one dip to the start of the next.
  struct Cycles {
    std::uint64_t count = 0;
    std::uint64_t samples = 0;
    Duration time{};
    double lost_samples = 0;  // a sample at half the busy level counts as half lost

    void add(const Span& cycle, double lost);
  };

  struct PresentJob {
    double busy_percent = 0;  // its utilization between dips
    bool in_dip = false;
    std::optional<SamplePosition> dip_start;
    std::uint64_t last_cycle_samples = 0;
    double lost_samples = 0;  // since `dip_start`
  };

  void begin_dip(const SamplePosition& now);

  PresentJob job_;
  Cycles all_;
  Cycles regular_;  // the cycles that were about as long as the one before
  std::optional<Span> span_;
  Tally busy_percent_;
};

}  // namespace gpuvane
