#pragma once

#include <array>
#include <memory>

#include "analysis/summary.h"
#include "model/metrics.h"

namespace gpuvane {

// The distribution of each gauge of one GPU, and the growth of each counter.
class FieldStatistics {
 public:
  void add(const Metrics& metrics);

  // Sets `gauges`, `counter_growth` and `watched_codes`.
  void write_to(GpuSummary& summary) const;

 private:
  struct Entry {
    Distribution distribution;
    std::optional<double> last;
    double growth = 0;
    Status caveat = Status::ok;
    Status why_unknown = Status::no_data;
  };

  std::array<std::unique_ptr<Entry>, kFieldCount> entries_;
  FieldSet watched_codes_;
};

}  // namespace gpuvane
