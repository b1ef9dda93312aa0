#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Notices a job that takes more than it reserved.
class OveruseWatcher {
 public:
  explicit OveruseWatcher(int keeper) : keeper_(keeper) {}

  // What has not been said before, each to follow the job's name: "uses GPU 1, which it was not given".
  std::vector<std::string> new_faults(std::span<const GpuSlot> places);

 private:
  int keeper_;
  std::set<SlotKey> reported_;
};

}  // namespace gpuvane
