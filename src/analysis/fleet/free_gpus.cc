#include "analysis/fleet/free_gpus.h"

#include <fmt/ranges.h>

#include "analysis/thresholds.h"
#include "model/gpu_selection.h"

namespace gpuvane {

bool is_free(const FleetGpu& gpu) {
  if (gpu.is_reserved || !gpu.jobs.empty()) return false;
  if (gpu.sample.state != DeviceState::ok) return gpu.sample.state == DeviceState::asleep;
  const Value load = gpu.sample.metrics[Field::utilization_percent];
  const auto used = gpu.sample.metrics.number(Field::memory_used_mib);
  // A partial figure leaves out other users' work.
  return load.number() && load.status() != Status::partial && *load.number() <= kWorkingPercent && used &&
         *used < small_use_mib(capacity_mib(gpu.sample.metrics).value_or(0));
}

std::map<std::string, std::string> free_by_host(const Fleet& fleet) {
  std::map<std::string, std::vector<int>> indices;
  for (const FleetGpu& gpu : fleet.gpus) {
    if (is_free(gpu)) indices[gpu.host].push_back(gpu.sample.index());
  }
  std::map<std::string, std::string> lists;
  for (const auto& [host, free] : indices) lists[host] = format_indices(free);
  return lists;
}

std::string describe_use(const FleetGpu& gpu) {
  if (!gpu.jobs.empty()) return fmt::format("job {}", fmt::join(gpu.jobs, ","));
  if (gpu.is_reserved) return "reserved";
  return is_free(gpu) ? "free" : "";
}

}  // namespace gpuvane
