#pragma once

// Gathers what --probe reports for the charts. The processes of a card are added up.

#include <map>
#include <vector>

#include "model/frame.h"
#include "report/charts/series.h"

namespace gpuvane::charts {

struct LineSeries {
  StackFrame where;
  double peak_mib = 0;
  Series mib;
};

struct AllocatorSeries {
  Series allocated_mib;
  Series reserved_mib;
  Series fragmented_mib;
  Series listed_mib;              // what was allocated when the lines were last listed
  std::vector<LineSeries> lines;  // the largest only

  void regroup(const Grouping& grouping);
};

// A probe reports at its own pace, so its last reading stands for the frames until its next.
class AllocatorCollector {
 public:
  void add(const SamplePosition& now, const Frame& frame, std::size_t slot, std::map<int, AllocatorSeries>& by_gpu);

 private:
  struct Latest {
    Duration time{};
    AllocatorReading reading;  // with the last lines that were listed
    double listed_mib = 0;
  };

  void take(Duration time, const AllocatorReading& reading, int gpu);
  static void add_card(const std::vector<Latest>& processes, std::size_t slot, AllocatorSeries& series);

  std::map<int, std::vector<Latest>> latest_;  // by GPU
};

}  // namespace gpuvane::charts
