#pragma once

// Which cards a job gets. Pure functions of the places.

#include <span>
#include <string_view>
#include <vector>

#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Why a job cannot go to a place now; the first that applies.
enum class BlockReason {
  none,
  trouble,
  reserved,
  in_use,
  memory,
  jobs,
  unknown_load,
  busy,
  queue,
  max_gpus,
  leave_free
};

BlockReason hindrance_at(const GpuSlot& place, const Need& need);

struct Verdict {
  std::size_t place;  // its position among the places
  BlockReason hindrance = BlockReason::none;
};

struct Choice {
  std::vector<Verdict> verdicts;    // for each candidate that exists, in order of preference
  std::vector<std::size_t> chosen;  // as many places as the job needs, or none

  // Whether the job could start but for its own manners.
  bool is_held_back(const Need& need) const;
};

struct Chooser {
  FairShareLimits manners;
  unsigned uid = 0;
  std::string_view user;
};

// `candidates` are in order of preference, and of one vendor.
Choice choose_places(std::span<const GpuSlot> places, std::span<const SlotKey> candidates, const Need& need,
                     const Chooser& chooser = {});

// The candidates; but for a user who holds as many cards as they may, only those cards.
std::vector<SlotKey> within_max_gpus(std::span<const GpuSlot> places, std::vector<SlotKey> candidates,
                                     const Chooser& chooser);

// Gives the jobs that are ahead in the queue their due: the room that they are about to take, or else the cards that
// will suit them soonest. A job that only strangers keep waiting gets nothing, as they may never leave.
void serve_queue(std::span<GpuSlot> places, std::span<const Ticket> ahead);

}  // namespace gpuvane
