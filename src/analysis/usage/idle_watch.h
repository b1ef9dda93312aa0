#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/usage/holdings.h"
#include "model/usage.h"

namespace gpuvane {

// Follows since when each holder of one card has been idle.
class IdleWatch {
 public:
  // Call for each sample in order. Nothing is known of the time before one that does not `follow_on`.
  void add(WallTime time, bool follows_on, const DeviceSample& card, std::span<const Holding> holdings);

  // Leaves out those whose job may only be between two steps.
  std::vector<IdleHolder> idle_holders() const;

 private:
  struct Streak {
    IdleHolder holder;
    std::uint64_t samples = 0;  // in which they have been idle, up to the latest
    bool has_worked = false;
  };

  std::vector<Streak> streaks_;  // one for each present holder
};

}  // namespace gpuvane
