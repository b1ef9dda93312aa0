#pragma once

// The process that starts a job never loads a GPU driver, so that no fault there can reach the job or hold up its
// exit status. A child of it, the scout, does the waiting.

#include <functional>
#include <optional>

#include "launch/limits/limit_options.h"
#include "launch/run/admission.h"

namespace gpuvane {

// What the scout does once the job may start. It must call `report` to let the parent go on. It is killed with the
// parent unless it says otherwise.
using AfterGrant = std::function<void(Admission&, const Placement&, const std::function<void()>& report)>;

// The error is the exit status; the reason has been said. Call it before any thread has started.
tl::expected<Assignment, int> wait_through_scout(const LaunchSettings& settings, LedgerHandle& handle,
                                                 const AfterGrant& after_grant);

}  // namespace gpuvane
