#pragma once

#include <optional>
#include <string>

#include "analysis/findings/finding.h"
#include "model/probe.h"

namespace gpuvane {

// Adds to a `died` of `gpu_oom` what was asked for and where, which lines held the most, and whether fragmentation was
// the cause. The finding's advice stays unless there is a better one. `leak` is the finding of a leak that led to the
// failure, or null. `capacity_mib` is the size of the card or instance, if known.
void explain_failed_allocation(const FailedAllocation& failure, const Finding* leak, std::optional<double> capacity_mib,
                               Finding& finding);

// The advice for a job that a leak has ended.
std::string advice_for_fatal_leak(const Finding& leak);

}  // namespace gpuvane
