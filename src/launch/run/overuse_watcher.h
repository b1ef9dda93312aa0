#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/placement/gpu_slot.h"
#include "launch/run/occupancy_reader.h"

namespace gpuvane {

// Notices a job that takes more than it reserved.
class OveruseWatcher {
 public:
  explicit OveruseWatcher(int keeper) : keeper_(keeper) {}

  // The faults that have not been reported yet. Each is worded to follow the job's name: "uses GPU 1, which it was not
  // given".
  std::vector<std::string> new_faults(std::span<const GpuSlot> slots);

 private:
  int keeper_;
  std::set<SlotKey> reported_;
};

// Watches the job that has the reservation `ours`, and returns when that has ended or the ledger cannot be read.
void watch_for_overuse(OccupancyReader& occupancy, EntryId ours,
                       const std::function<void(const std::string&)>& on_fault);

}  // namespace gpuvane
