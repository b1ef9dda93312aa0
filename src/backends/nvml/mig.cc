#include "backends/nvml/mig.h"

#include <algorithm>

#include "backends/nvml/metrics.h"

namespace gpuvane::nvml {
namespace {

constexpr Duration kModePeriod = 30s;
constexpr unsigned kMostSlots = 64;

// Takes the profile, "2g.35gb", from a name such as "NVIDIA H200 MIG 2g.35gb".
std::string profile_in(const std::string& name) { return name.substr(name.rfind(' ') + 1); }

// Returns nothing if the instance has been destroyed since NVML gave out its handle.
std::optional<Instance> read_instance(ReadSession& session, Handle handle) {
  const Api& api = session.api;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
  if (session.check(api.nvmlDeviceGetGpuInstanceId(handle, &gpu_instance)) != Status::ok ||
      session.check(api.nvmlDeviceGetComputeInstanceId(handle, &compute_instance)) != Status::ok) {
    return std::nullopt;
  }
  Metrics memory;
  read_memory(session, handle, memory);
  return Instance{.uuid = read_text(api.nvmlDeviceGetUUID, handle),
                  .profile = profile_in(read_text(api.nvmlDeviceGetName, handle)),
                  .gpu_instance = static_cast<int>(gpu_instance),
                  .compute_instance = static_cast<int>(compute_instance),
                  .metrics = {{Field::memory_used_mib, memory[Field::memory_used_mib]},
                              {Field::memory_total_mib, memory[Field::memory_total_mib]}}};
}

}  // namespace

std::vector<Handle> MigReader::read(ReadSession& session, bool profile, DeviceSample& sample) {
  std::vector<Handle> handles;
  if (!enabled(session)) return handles;
  unsigned slots = 0;
  session.check(session.api.nvmlDeviceGetMaxMigDeviceCount(session.gpu, &slots));
  for (unsigned slot = 0; slot < std::min(slots, kMostSlots); ++slot) {
    Handle handle = nullptr;
    if (session.check(session.api.nvmlDeviceGetMigDeviceHandleByIndex(session.gpu, slot, &handle)) != Status::ok)
      continue;
    auto instance = read_instance(session, handle);
    if (!instance) continue;
    sample.instances.push_back(std::move(*instance));
    handles.push_back(handle);
  }
  if (profile) read_profiles(session, sample.instances);
  return handles;
}

bool MigReader::enabled(ReadSession& session) {
  if (session.clock.steady() < mode_due_) return enabled_;
  unsigned current = 0;
  unsigned pending = 0;
  const Status status = session.check(session.api.nvmlDeviceGetMigMode(session.gpu, &current, &pending));
  if (status != Status::error) mode_due_ = session.clock.steady() + kModePeriod;
  enabled_ = status == Status::ok && current == kMigEnabled;
  return enabled_;
}

void MigReader::read_profiles(ReadSession& session, std::vector<Instance>& instances) {
  std::erase_if(profiles_, [&](const auto& entry) {
    return std::ranges::find(instances, entry.first, &Instance::gpu_instance) == instances.end();
  });
  for (const Instance& instance : instances) {
    profiles_.try_emplace(instance.gpu_instance, session.api, instance.gpu_instance)
        .first->second.sampler.prime(session);
  }
  for (auto& [id, profile] : profiles_) profile.sampler.read(session, profile.latest);
  for (Instance& instance : instances) {
    instance.metrics.set(Field::sm_active_percent,
                         profiles_.at(instance.gpu_instance).latest[Field::sm_active_percent]);
  }
}

}  // namespace gpuvane::nvml
