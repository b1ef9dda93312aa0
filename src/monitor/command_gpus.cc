#include "monitor/command_gpus.h"

#include <algorithm>

#include "backends/visible_devices.h"
#include "base/text.h"
#include "engine/sampler.h"

namespace gpuvane {

Result<WatchedGpus> gpus_of_command(Engine& engine, const std::vector<int>& all) {
  const char* const cuda_variable = info(Vendor::nvidia).mask_variable;
  const std::string cuda_mask = inherited_variable(cuda_variable).value_or("");
  const bool needs_instances = cuda_mask.find("MIG-") != std::string::npos;
  const Frame frame = Sampler(engine, all, {.processes = needs_instances, .listing = Listing::never}).sample(0s);

  // Slurm sets every vendor's mask to the same numbers, so only the first that applies is followed.
  for (const VendorInfo& vendor : kVendorTable) {
    std::vector<DeviceSample> gpus = frame.gpus;
    std::erase_if(gpus, [&](const DeviceSample& gpu) { return vendor_of(*gpu.device).id != vendor.id; });
    if (gpus.empty()) continue;
    const VisibleDevices visible = visible_devices(gpus, inherited_variable);
    if (!visible.is_masked) continue;
    std::vector<int> indices;
    indices.reserve(visible.devices.size());
    for (const VisibleDevice& device : visible.devices) indices.push_back(device.gpu);
    if (!visible.is_certain) return WatchedGpus{.indices = all, .expected = indices};
    if (!indices.empty()) return WatchedGpus{.indices = indices};
    // Other vendors' masks bind only their compute runtimes, and the command may still use a card for video.
    if (vendor.id == Vendor::nvidia)
      return failure("{}='{}' shows the command no GPU", cuda_variable, printable(cuda_mask));
  }

  WatchedGpus open;
  for (const DeviceSample& gpu : frame.gpus) {
    if (!gpu.device->runtime.is_withheld) open.indices.push_back(gpu.index());
  }
  return open.indices.empty() ? WatchedGpus{.indices = all} : open;
}

}  // namespace gpuvane
