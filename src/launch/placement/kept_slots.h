#pragma once

#include <map>
#include <span>

#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// When a card has drained, the driver shows its last job's load and memory for a moment longer. That looks like an
// unreserved process, for which no card is kept, so a small job would take the card just before the large one could.
// This keeps the card through that moment.
class KeptSlots {
 public:
  // Call it after each serve_queue(), with the same arguments.
  void prolong(std::span<GpuSlot> slots, std::span<const QueueEntry> ahead, SteadyTime now);

 private:
  struct Kept {
    EntryId for_entry = 0;
    SteadyTime last_seen;
  };

  std::map<SlotKey, Kept> kept_;
};

}  // namespace gpuvane
