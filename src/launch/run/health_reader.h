#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/engine.h"
#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Keeps jobs off unhealthy cards. Health takes driver calls that choosing a card does not, so it is read only for the
// cards that have room, and only every few seconds. The engine must outlive the reader.
class HealthReader {
 public:
  explicit HealthReader(Engine& engine) : engine_(engine) {}

  // Gives `trouble` to the slots of unhealthy cards. It looks at the candidates that have room for `need`.
  void mark_unhealthy(std::span<GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need, SteadyTime now);

  bool is_unhealthy(int gpu) const { return readings_.contains(gpu) && !readings_.at(gpu).fault.empty(); }

 private:
  struct Reading {
    SteadyTime time;
    std::string fault;  // empty if the card is healthy, or that is unknown
  };

  Engine& engine_;
  std::map<int, Reading> readings_;  // by the GPU's index
};

}  // namespace gpuvane
