#include "dcgm/entity.h"

#include <algorithm>

#include "dcgm/fields.h"

namespace gpuvane::dcgm {
namespace {

// The card lists compute instances. A GPU instance is represented by the first of those in it.
const Instance* find_instance(const Entity& entity, const std::vector<Instance>& instances) {
  int position = entity.id % kMostInstancesOfGpu;
  for (const Instance& instance : instances) {
    const bool is_first = &*std::ranges::find(instances, instance.gpu_instance, &Instance::gpu_instance) == &instance;
    if ((is_first || entity.group == EntityGroup::compute_instance) && position-- == 0) return &instance;
  }
  return nullptr;
}

}  // namespace

DeviceSample as_seen_by(const Instance& instance, DeviceSample card) {
  const Value unsupported = Value::unknown(Status::not_supported);
  for (const Field field : card.metrics.fields()) {
    if (is_profiling(info(field).dcgm_id)) card.metrics.set(field, unsupported);
  }
  const auto used = instance.metrics.number(Field::memory_used_mib);
  const auto total = instance.metrics.number(Field::memory_total_mib);
  card.metrics.set(Field::memory_used_mib, instance.metrics[Field::memory_used_mib]);
  card.metrics.set(Field::memory_total_mib, instance.metrics[Field::memory_total_mib]);
  card.metrics.set(Field::memory_free_mib, used && total ? Value::known(*total - *used) : Value());
  card.metrics.set(Field::memory_reserved_mib, unsupported);
  card.metrics.set(Field::sm_active_percent, instance.metrics[Field::sm_active_percent]);
  return card;
}

DeviceSample sample_of_instance(const Entity& entity, const DeviceSample& card) {
  const Instance* instance = find_instance(entity, card.instances);
  if (instance == nullptr) {
    DeviceSample gone{.device = std::make_shared<Device>(Device{.index = card.index()}), .state = card.state};
    gone.metrics.set_unknown(card.metrics.fields(), Status::error);
    return gone;
  }
  DeviceSample sample = as_seen_by(*instance, card);
  Device device = *card.device;
  device.uuid = instance->uuid;
  device.name += " MIG " + instance->profile;
  sample.device = std::make_shared<Device>(std::move(device));
  std::erase_if(sample.processes, [&](const Process& process) {
    const auto host = std::ranges::find(card.instances, process.instance, &Instance::uuid);
    if (host == card.instances.end()) return true;
    return entity.group == EntityGroup::gpu_instance ? host->gpu_instance != instance->gpu_instance
                                                     : &*host != instance;
  });
  return sample;
}

}  // namespace gpuvane::dcgm
