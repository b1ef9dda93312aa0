#pragma once

// Divides the cards' memory among their processes.

#include <string>
#include <vector>

#include "report/charts/chart.h"

namespace gpuvane::charts {

// The workers of one job have one colour on all cards, which keeps the legend short.
class MemoryStack {
 public:
  explicit MemoryStack(const std::vector<const GpuSeries*>& gpus);

  // A layer for each process, and one for the rest. Together they make up the card's mean use in each slot.
  std::vector<Trace> layers(const GpuSeries& gpu, std::size_t slots) const;

  std::vector<LegendEntry> legend() const;

 private:
  // Processes that have the same owner and command, at most one on each card.
  struct ProcessGroup {
    std::string label;
    double peak_mib = 0;
    std::vector<const ProcessSeries*> members;
  };

  std::string color_of(const ProcessSeries& process) const;

  std::vector<ProcessGroup> jobs_;  // largest first
};

}  // namespace gpuvane::charts
