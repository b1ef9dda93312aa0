#pragma once

#include <compare>

#include "model/frame.h"

namespace gpuvane::dcgm {

// The numbers are DCGM's.
enum class EntityGroup { gpu = 1, gpu_instance = 4, compute_instance = 5 };

inline constexpr int kMostInstancesOfGpu = 8;

// What a series is about. A GPU's id is its index. An instance's id is 8 times that, plus its position among the GPU's
// instances of its kind, so ids change when a card is divided anew, as they do in DCGM.
struct Entity {
  EntityGroup group = EntityGroup::gpu;
  int id = 0;

  bool is_instance() const { return group != EntityGroup::gpu; }
  int gpu() const { return is_instance() ? id / kMostInstancesOfGpu : id; }

  friend auto operator<=>(const Entity&, const Entity&) = default;
};

// An instance's own memory and load, with the card's identity, clocks, temperature and power.
DeviceSample as_seen_by(const Instance& instance, DeviceSample card);

// The same with the instance's own identity and processes. All is unknown if the card has no such instance.
DeviceSample sample_of_instance(const Entity& entity, const DeviceSample& card);

}  // namespace gpuvane::dcgm
