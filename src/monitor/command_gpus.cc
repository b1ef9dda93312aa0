#include "monitor/command_gpus.h"

#include <cstdlib>

#include "backends/visible_devices.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/sampler.h"

namespace gpuvane {

Result<std::vector<int>> gpus_of_command(Engine& engine, const std::vector<int>& all, RunStart& start) {
  // Set but empty is not the same as unset: it hides every GPU.
  const char* const mask = std::getenv("CUDA_VISIBLE_DEVICES");
  if (mask == nullptr) return all;

  const bool needs_instances = std::string_view(mask).find("MIG-") != std::string_view::npos;
  Frame frame = Sampler(engine, all, {.processes = needs_instances}).sample(needs_instances ? kLongestWait : 0s);
  std::erase_if(frame.gpus, [](const DeviceSample& gpu) { return gpu.device->vendor != "nvidia"; });
  if (frame.gpus.empty()) return all;
  const VisibleGpus visible = visible_gpus(mask, environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID", frame.gpus);
  if (visible.indices.empty()) return failure("CUDA_VISIBLE_DEVICES='{}' shows the command no GPU", printable(mask));
  if (visible.certain) return visible.indices;
  start.expected_gpus = visible.indices;
  return all;
}

}  // namespace gpuvane
