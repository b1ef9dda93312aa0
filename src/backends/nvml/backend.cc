#include "backends/nvml/backend.h"

#include "backends/nvml/library.h"
#include "backends/nvml/reader.h"
#include "backends/nvml/session.h"
#include "model/vendor.h"

namespace gpuvane::nvml {

Result<Driver> start_driver() {
  const auto loaded = load_library();
  if (!loaded) return propagate(loaded);
  const Api& api = **loaded;

  // gpuvane never calls nvmlShutdown(). It can block on a hung GPU, and initialising again after it has hung some
  // drivers.
  if (const Return code = api.nvmlInit_v2(); code != Return::success) {
    return failure("cannot start NVML: {}", describe(code));
  }
  unsigned count = 0;
  if (const Return code = api.nvmlDeviceGetCount_v2(&count); code != Return::success) {
    return failure("cannot count NVIDIA's GPUs: {}", describe(code));
  }
  if (count == 0) return failure("the NVIDIA driver is loaded, but NVML lists no devices");
  if (count > kMaxDevices) return failure("NVML lists {} devices, past the limit of {}", count, kMaxDevices);
  return Driver{*loaded, count, read_text(api.nvmlSystemGetDriverVersion)};
}

Device unidentified_device(std::string driver_version) {
  return {.vendor = std::string(info(Vendor::nvidia).name),
          .driver = "nvidia",
          .driver_version = std::move(driver_version)};
}

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
  const auto driver = start_driver();
  if (!driver) return propagate(driver);
  std::vector<FoundDevice> found;
  found.reserve(driver->count);
  for (unsigned index = 0; index < driver->count; ++index)
    found.push_back({unidentified_device(driver->version), make_reader(driver->api, index, platform)});
  return found;
}

}  // namespace gpuvane::nvml
