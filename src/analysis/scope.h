#pragma once

// What is analysed as a unit: a whole card, or one instance of a divided card.
//
// In this layer an instance is what NVIDIA calls a GPU instance: the part of a card that has its own memory. The frame
// lists each of its compute instances, and they all report that same memory, so they are analysed as one.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct InstanceRef {
  int gpu_instance = 0;
  std::string profile;  // "3g.71gb"
  std::string uuid;     // of its first compute instance; empty if the source gives none
  std::string label;    // "MIG 2", "partition 2"

  friend bool operator==(const InstanceRef&, const InstanceRef&) = default;
};

struct Scope {
  int gpu = 0;
  std::shared_ptr<const InstanceRef> instance;  // null for the whole card

  // "GPU 0", "GPU 0 (MIG 2)"
  std::string name() const;
  std::string_view noun() const { return instance ? "instance" : "card"; }
};

// The profile of the GPU instance that a compute instance is part of: "3g.71gb" for "1c.3g.71gb".
std::string_view gpu_instance_profile(const Instance& instance);

std::shared_ptr<const InstanceRef> refer_to(const Device& device, const Instance& instance);

// The card's processes that run in any compute instance of that GPU instance.
std::vector<Process> processes_in(const DeviceSample& card, int gpu_instance);

// Keeps a State for each instance that one card has had. An instance that is made anew with another size gets a new
// State, since its earlier readings say nothing about it.
template <typename State>
class PerInstance {
 public:
  // No card can be divided in more ways than this. The limit bounds the memory that a damaged file can take.
  static constexpr std::size_t kMostInstances = 64;

  struct Entry {
    Scope scope;
    State state;
  };

  // Calls `visit(state, instance)` once for each instance in the sample. `make(scope)` gives the State of a new one.
  template <typename Make, typename Visit>
  void update(const DeviceSample& card, Make make, Visit visit) {
    if (card.state != DeviceState::ok) return;
    for (const Instance& instance : card.instances) {
      const Instance& first_sharer = *std::ranges::find(card.instances, instance.gpu_instance, &Instance::gpu_instance);
      if (&first_sharer != &instance) continue;
      auto entry = std::ranges::find_if(entries_, [&](const Entry& known) {
        return known.scope.instance->gpu_instance == instance.gpu_instance &&
               known.scope.instance->profile == gpu_instance_profile(instance);
      });
      if (entry == entries_.end()) {
        if (entries_.size() == kMostInstances) continue;
        const Scope scope{card.index(), refer_to(*card.device, instance)};
        entry = entries_.insert(entries_.end(), Entry{scope, make(scope)});
      }
      visit(entry->state, instance);
    }
  }

  // In the order in which they were first seen.
  std::span<Entry> entries() { return entries_; }
  std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace gpuvane
