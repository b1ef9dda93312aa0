#pragma once

#include <string>
#include <vector>

#include "launch/limits/host_limits.h"
#include "launch/placement/placement.h"

namespace gpuvane {

// The result of checking once whether a job may start, and its explanation for the user.
struct Decision {
  Need need;
  FairShareLimits fair_share;
  std::vector<GpuSlot> slots;
  SlotChoice choice;
  HostVerdict host;

  bool allows_start() const { return !choice.chosen.empty() && host.is_open(); }

  // Whether the job waits only for CPU use to be measured.
  bool is_pending() const { return !choice.chosen.empty() && host.measuring_until && !host.is_refusal(); }

  // A text that changes when the reasons for waiting or the other jobs change, but not with every figure. It is
  // compared to decide whether a wait needs explaining again.
  std::string signature() const;

  // "20480 MiB on one GPU", "the host's load to fall"
  std::string awaited() const;

  // awaited() on one line with the obstacles that `gpuvane status` would not explain by other jobs, as in
  // "an idle GPU (GPU 0: unhealthy; held back by --leave-free)".
  std::string summarize_wait() const;

  // awaited(), followed by an indented line for each card that says who is using it.
  std::string explain_wait(const ProcFs& processes) const;

  // A line for every limit and card, whether or not it is in the way.
  std::string explain_all(const ProcFs& processes) const;
};

// Refuses a job that could not start even on an empty machine.
Result<> check_can_ever_fit(std::span<const GpuSlot> slots, std::span<const SlotKey> candidates, const Need& need,
                            const FairShareLimits& fair_share);

}  // namespace gpuvane
