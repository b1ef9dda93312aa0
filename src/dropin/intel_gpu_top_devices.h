#pragma once

// How intel_gpu_top lists GPUs (-L) and chooses one (-d). It names them by their DRM nodes and PCI ids, which the
// model does not hold, so each device is paired here with its card in sysfs.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "backends/drm/card.h"
#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

struct IntelGpu {
  Device device;
  drm::Card card;
};

// The Intel GPUs among `devices`, in the order of their PCI addresses.
std::vector<IntelGpu> find_intel_gpus(const Platform& platform, std::span<const Device> devices);

// The index of the GPU that `filter`, the value of -d, selects. Without a filter, a discrete card is preferred.
Result<int> choose_intel_gpu(std::vector<IntelGpu> gpus, const std::optional<std::string>& filter);

// What -L prints.
std::string format_intel_gpu_list(std::span<const IntelGpu> gpus);

}  // namespace gpuvane
