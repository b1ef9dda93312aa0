#include "backends/nvml/backend.h"

#include "backends/nvml/library.h"
#include "backends/nvml/reader.h"
#include "backends/nvml/session.h"
#include "model/vendor.h"

namespace gpuvane::nvml {

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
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

  const Device common{.vendor = std::string(info(Vendor::nvidia).name),
                      .driver = "nvidia",
                      .driver_version = read_text(api.nvmlSystemGetDriverVersion)};
  std::vector<FoundDevice> found;
  found.reserve(count);
  for (unsigned index = 0; index < count; ++index) found.push_back({common, make_reader(*loaded, index, platform)});
  return found;
}

}  // namespace gpuvane::nvml
