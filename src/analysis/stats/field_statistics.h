#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "analysis/summary.h"
#include "model/metrics.h"

namespace gpuvane {

// Accumulates the distribution of each gauge of one card or instance, and the growth of each counter.
class FieldStatistics {
 public:
  void add(const Metrics& metrics);

  // These give the members of GpuSummary that have the same names.
  GaugeSummaries gauges() const;
  std::map<Field, double> counter_growth() const;
  const FieldSet& watched_codes() const { return watched_codes_; }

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
