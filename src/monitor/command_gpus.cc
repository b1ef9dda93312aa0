#include "monitor/command_gpus.h"

#include <cstdlib>

#include "backends/visible_devices.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/sampler.h"
#include "model/vendor.h"

namespace gpuvane {

Result<WatchedGpus> gpus_of_command(Engine& engine, const std::vector<int>& all) {
  const char* const variable = info(Vendor::nvidia).mask_variable;
  // environment() would not do, since it takes an empty value for none. An empty mask hides every GPU.
  const char* const mask = std::getenv(variable);
  if (mask == nullptr) return WatchedGpus{.indices = all};

  const bool needs_instances = std::string_view(mask).find("MIG-") != std::string_view::npos;
  Frame frame = Sampler(engine, all, {.processes = needs_instances}).sample(needs_instances ? kLongestWait : 0s);
  std::erase_if(frame.gpus, [](const DeviceSample& gpu) { return vendor_of(*gpu.device).id != Vendor::nvidia; });
  if (frame.gpus.empty()) return WatchedGpus{.indices = all};
  const VisibleGpus visible = visible_gpus(mask, environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID", frame.gpus);
  if (visible.indices.empty()) return failure("{}='{}' shows the command no GPU", variable, printable(mask));
  if (visible.certain) return WatchedGpus{.indices = visible.indices};
  return WatchedGpus{.indices = all, .expected = visible.indices};
}

}  // namespace gpuvane
