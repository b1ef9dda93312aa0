#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/summary.h"

namespace gpuvane {

// A GPU's load in the samples in which it had a job.
struct ActiveLoad {
  std::optional<Span> span;
  Usage usage;

  void add(const SamplePosition& now, const Metrics& metrics);
};

struct EngagedGpu {
  const GpuSummary* gpu;
  ActiveLoad engagement;
};

// Finds the GPUs that did much less than the others of their job.
std::vector<Finding> find_imbalance(std::span<const EngagedGpu> gpus);

}  // namespace gpuvane
