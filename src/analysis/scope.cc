#include "analysis/scope.h"

#include <fmt/format.h>

#include "model/vendor.h"

namespace gpuvane {

std::string Scope::name() const {
  return instance ? fmt::format("GPU {} ({})", gpu, instance->label) : fmt::format("GPU {}", gpu);
}

std::string_view gpu_instance_profile(const Instance& instance) {
  constexpr std::string_view kAfterComputeSlices = "c.";
  std::string_view profile = instance.profile;
  if (profile.find(kAfterComputeSlices) == 1) profile.remove_prefix(1 + kAfterComputeSlices.size());
  return profile;
}

std::shared_ptr<const InstanceRef> refer_to(const Device& device, const Instance& instance) {
  return std::make_shared<const InstanceRef>(
      InstanceRef{.gpu_instance = instance.gpu_instance,
                  .profile = std::string(gpu_instance_profile(instance)),
                  .uuid = instance.uuid,
                  .label = fmt::format("{} {}", vendor_of(device).instance, instance.gpu_instance)});
}

std::vector<Process> processes_in(const DeviceSample& card, int gpu_instance) {
  std::vector<Process> inside;
  for (const Process& process : card.processes) {
    if (process.instance.empty()) continue;
    const auto instance = std::ranges::find(card.instances, process.instance, &Instance::uuid);
    if (instance != card.instances.end() && instance->gpu_instance == gpu_instance) inside.push_back(process);
  }
  return inside;
}

}  // namespace gpuvane
