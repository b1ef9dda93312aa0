#pragma once

#include <map>
#include <span>

#include "engine/engine.h"
#include "launch/submit/submitted_job.h"

namespace gpuvane {

// What a running job uses now, by the rules of a sweep's table.
struct LiveUse {
  std::optional<double> memory_mib;  // on its fullest card
  std::optional<double> utilization_percent;
};

// Whether the job runs on this host.
bool has_live_use(const SubmittedJob& job);

// Reads the cards of those jobs once.
Result<std::map<JobId, LiveUse>> read_live_use(std::span<const SubmittedJob> jobs, Engine& engine,
                                               const LaunchContext& context);

}  // namespace gpuvane
