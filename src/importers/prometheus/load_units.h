#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "importers/prometheus/api.h"

namespace gpuvane::prometheus {

// DCGM_FI_DEV_GPU_UTIL_RATIO is a ratio since dcgm-exporter 4.9, but was a whole percentage with DCGM 4.6. One value
// does not tell which: 1 is either, and the ratio of a pod, which adds up its processes, can pass 1. So each exporter
// is judged by all that it has given. It gives percentages if a value passes 1, and nothing shows it to be of 4.9.
class LoadUnits {
 public:
  // Gives the series that are percentages the name that always meant one.
  void rename_percentages(std::span<LabelledSeries> series);

 private:
  // Both hold the exporters' instance labels.
  std::set<std::string, std::less<>> of_4_9_;
  std::set<std::string, std::less<>> passing_one_;
};

}  // namespace gpuvane::prometheus
