#include "importers/prometheus/load_units.h"

#include <algorithm>
#include <cmath>

#include "dcgm/metric_names.h"

namespace gpuvane::prometheus {
namespace {

bool is_load_ratio(const LabelledSeries& series) { return series.label("__name__") == "DCGM_FI_DEV_GPU_UTIL_RATIO"; }

// Only 4.9 has fractions of load, and names with other units than their fields'.
bool shows_4_9(const LabelledSeries& series) {
  const auto is_fraction = [](const SeriesPoint& point) { return point.value != std::floor(point.value); };
  if (is_load_ratio(series)) return std::ranges::any_of(series.points, is_fraction);
  const auto exported = dcgm::find_exported(series.label("__name__"));
  return exported && exported->factor != 1;
}

}  // namespace

void LoadUnits::rename_percentages(std::span<LabelledSeries> series) {
  const auto passes_one = [](const SeriesPoint& point) { return point.value > 1 && point.value <= 100; };
  for (const LabelledSeries& one : series) {
    if (shows_4_9(one)) of_4_9_.emplace(one.label("instance"));
    if (is_load_ratio(one) && std::ranges::any_of(one.points, passes_one)) passing_one_.emplace(one.label("instance"));
  }
  for (LabelledSeries& one : series) {
    const std::string_view exporter = one.label("instance");
    if (is_load_ratio(one) && passing_one_.contains(exporter) && !of_4_9_.contains(exporter))
      one.labels["__name__"] = "DCGM_FI_DEV_GPU_UTIL";
  }
}

}  // namespace gpuvane::prometheus
