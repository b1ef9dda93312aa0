#pragma once

#include <string>
#include <vector>

#include "launch/limits/host_limits.h"
#include "launch/placement/placement.h"

namespace gpuvane {

// One look at whether a job may start, and the words for it.
struct Decision {
  Need need;
  FairShareLimits manners;
  std::vector<GpuSlot> places;
  Choice choice;
  HostVerdict host;

  bool allows_start() const { return !choice.chosen.empty() && host.is_open(); }

  // Whether nothing is in the way but that the CPU has yet to be measured.
  bool is_pending() const { return !choice.chosen.empty() && host.measuring_until && !host.is_refusal(); }

  // Changes when the reasons or the people do, and not with every figure.
  std::string signature() const;

  // "20480 MiB on one GPU", "the host's load to fall"
  std::string awaited() const;

  // The same, and then indented lines: who holds each card.
  std::string explain_wait() const;

  // A line for every gate and card, passed or not.
  std::string explain_all() const;
};

// Refuses a job that could not start even on an empty machine.
Result<> check_can_ever_fit(std::span<const GpuSlot> places, std::span<const SlotKey> candidates, const Need& need,
                            const FairShareLimits& manners);

}  // namespace gpuvane
