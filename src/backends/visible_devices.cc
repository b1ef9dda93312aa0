#include "backends/visible_devices.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

bool is_named_by(const DeviceSample& gpu, std::string_view entry) {
  // Before R470 an instance was "MIG-GPU-<the GPU's UUID>/<GPU instance>/<compute instance>".
  if (entry.starts_with("MIG-GPU-")) entry = entry.substr(4, entry.find('/') - 4);
  if (entry.starts_with("GPU-")) return gpu.device->uuid.starts_with(entry);
  return entry.starts_with("MIG-") &&
         std::ranges::any_of(gpu.instances, [&](const Instance& instance) { return instance.uuid.starts_with(entry); });
}

bool are_alike(const std::vector<DeviceSample>& gpus) {
  return std::ranges::all_of(gpus,
                             [&](const DeviceSample& gpu) { return gpu.device->name == gpus.front().device->name; });
}

}  // namespace

VisibleGpus visible_gpus(std::string_view mask, bool in_pci_order, const std::vector<DeviceSample>& gpus) {
  VisibleGpus visible;
  for (const std::string_view item : split(mask, ',')) {
    const std::string_view entry = trim(item);
    // A number is a position in `gpus` and not an index, because CUDA too counts only the cards that it can open.
    const auto ordinal = parse_integer<std::size_t>(entry);
    const auto gpu = ordinal ? gpus.begin() + static_cast<std::ptrdiff_t>(std::min(*ordinal, gpus.size()))
                             : std::ranges::find_if(gpus, [&](const DeviceSample& g) { return is_named_by(g, entry); });
    if (gpu == gpus.end()) break;  // CUDA ignores everything from the first entry that it does not know
    visible.indices.push_back(gpu->index());
    if (ordinal && !in_pci_order && !are_alike(gpus)) visible.certain = false;
  }
  return visible;
}

}  // namespace gpuvane
