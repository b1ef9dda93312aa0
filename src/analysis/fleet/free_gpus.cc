#include "analysis/fleet/free_gpus.h"

#include <algorithm>
#include <vector>

#include <fmt/ranges.h>

#include "analysis/thresholds.h"
#include "base/text.h"
#include "model/gpu_selection.h"
#include "model/health.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// A partial figure leaves out other users' work, so it cannot show that a card is idle.
bool is_complete(Value value) { return value.number() && value.status() != Status::partial; }

bool has_little_memory_in_use(const DeviceSample& gpu) {
  const VendorInfo& vendor = vendor_of(*gpu.device);
  const Value used = gpu.metrics[Field::memory_used_mib];
  // Where the driver may never tell, the launcher goes by the load and by whatever part of the memory is known.
  if (!is_complete(used) && !vendor.may_hide_memory_use && !gpu.device->is_integrated) return false;
  return used.number().value_or(0) - vendor.idle_memory_mib < small_use_mib(capacity_mib(gpu.metrics).value_or(0));
}

}  // namespace

bool is_free(const FleetHost& host, const DeviceSample& gpu) {
  const GpuAllocation allocation = host.allocation_of(gpu);
  if (allocation.is_reserved || !allocation.jobs.empty()) return false;
  if (gpu.state != DeviceState::ok) return gpu.state == DeviceState::asleep;
  if (judge_health(gpu).fault) return false;
  const Value load = gpu.metrics[Field::utilization_percent];
  return is_complete(load) && *load.number() < kWorkingPercent && has_little_memory_in_use(gpu);
}

FreeGpus find_free_gpus(const Fleet& fleet) {
  std::map<std::string, std::vector<int>> indices;
  for (const FleetHost& host : fleet.hosts) {
    for (const DeviceSample& gpu : host.frame.gpus) {
      if (is_free(host, gpu)) indices[host.name()].push_back(gpu.index());
    }
  }
  FreeGpus found;
  for (auto& [host, of_host] : indices) {
    std::ranges::sort(of_host);
    found.count += of_host.size();
    found.by_host[host] = format_indices(of_host);
  }
  return found;
}

std::string describe_free_count(const Fleet& fleet, const FreeGpus& free_gpus) {
  const auto silent = std::ranges::count_if(
      fleet.hosts, [](const FleetHost& host) { return !host.error.empty() && host.frame.gpus.empty(); });
  return fmt::format("Free: {} of {}{}", free_gpus.count, count_of(fleet.gpu_count(), "GPU"),
                     silent == 0 ? "" : fmt::format(" (no answer from {})", count_of(silent, "host")));
}

GpuUse use_of(const FleetHost& host, const DeviceSample& gpu) {
  const GpuAllocation allocation = host.allocation_of(gpu);
  if (!allocation.jobs.empty()) return {GpuUse::Kind::job, fmt::format("job {}", fmt::join(allocation.jobs, ","))};
  if (allocation.is_reserved) return {GpuUse::Kind::reserved, "reserved"};
  return is_free(host, gpu) ? GpuUse{GpuUse::Kind::free, "free"} : GpuUse();
}

}  // namespace gpuvane
