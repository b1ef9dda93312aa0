#pragma once

// Decides which slots a job gets. These are pure functions, which read no clock, file or driver.
//
// A launcher first calls serve_queue(), which plays through what the jobs ahead of it are about to take, and then
// choose_slots() on what is left. Every launcher runs the same rules on the same ledger, so they agree without asking
// each other.

#include <span>
#include <string_view>
#include <vector>

#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// Why a job cannot start on a slot now. If several apply, the first is given.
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

BlockReason block_reason_at(const GpuSlot& slot, const Need& need);

struct SlotVerdict {
  std::size_t slot;  // its position among the slots
  BlockReason reason = BlockReason::none;
};

struct SlotChoice {
  std::vector<SlotVerdict> verdicts;  // for each candidate that exists, in order of preference
  std::vector<std::size_t> chosen;    // the positions of as many slots as the job needs, or none

  // Whether there is room for the job, and only its own --max-gpus or --leave-free stops it.
  bool is_held_back(const Need& need) const;
};

// The user for whom slots are chosen.
struct Chooser {
  FairShareLimits fair_share;
  unsigned uid = 0;
  std::string_view user;
};

// `candidates` are in order of preference, and of one vendor.
SlotChoice choose_slots(std::span<const GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need,
                        const Chooser& chooser = {});

// Returns the candidates unchanged, unless the user has reached --max-gpus. Then only the cards that they already use
// are left.
std::vector<SlotKey> within_max_gpus(std::span<const GpuSlot> slots, std::vector<SlotKey> candidates,
                                     const Chooser& chooser);

// The jobs ahead in the queue that wait for any of a job's slots.
struct Rivals {
  int count = 0;
  // Those of them that fit wherever the job does. While one of these still waits, the job cannot start either.
  int easier = 0;
  std::vector<SlotKey> slots;  // all that they wait for
};

Rivals find_rivals(std::span<const SlotKey> candidates, const Need& need, std::span<const QueueEntry> ahead);

// Sets room aside for the jobs that are ahead in the queue. A job that can start gets the room that it is about to
// take. One that cannot gets the cards that may suit it soonest, which are then left to drain. A job that waits only
// for unreserved processes gets nothing, because those may never end.
void serve_queue(std::span<GpuSlot> slots, std::span<const QueueEntry> ahead);

}  // namespace gpuvane
