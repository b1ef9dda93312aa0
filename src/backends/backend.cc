#include "backends/backend.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "backends/adreno/adreno.h"
#include "backends/apple/backend.h"
#include "backends/ascend/backend.h"
#include "backends/drm/backend.h"
#include "backends/jetson/jetson.h"
#include "backends/nvml/backend.h"
#include "backends/nvml/driver_process/driver_process.h"

namespace gpuvane {
namespace {

// NVIDIA's devices are numbered first, so that they have the same indices as in nvidia-smi.
Result<std::vector<FoundDevice>> find_nvidia_devices(const Platform& platform) {
  return jetson::add_to(nvml::find_devices(platform), platform);
}

// Each backend gives its devices in the order in which they are to be numbered.
Result<std::vector<FoundDevice>> find_other_devices(const Platform& platform) {
  std::vector<FoundDevice> devices;
  std::vector<std::string> reasons;
  for (const auto find : {drm::find_devices, adreno::find_devices, ascend::find_devices, apple::find_devices}) {
    if (auto found = find(platform)) {
      std::ranges::move(*found, std::back_inserter(devices));
    } else {
      reasons.push_back(found.error().message);
    }
  }
  if (devices.empty()) return failure("{}", fmt::join(reasons, "; "));
  if (devices.size() > kMaxDevices)
    return failure("found {} devices, past the limit of {}", devices.size(), kMaxDevices);
  return devices;
}

}  // namespace

std::vector<Backend> all_backends() { return {find_nvidia_devices, find_other_devices}; }

std::vector<Backend> all_backends(const nvml::DriverProgram& program) {
  const auto find_in_driver_process = [program](const Platform& platform) {
    return jetson::add_to(nvml::find_devices_through(program, platform), platform);
  };
  return {find_in_driver_process, find_other_devices};
}

}  // namespace gpuvane
