#pragma once

// Each job of a sweep has a keeper: a process of its own, which writes the job's start and end to the journal. So a
// job needs no launcher to be alive.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/sweep/attempt.h"

namespace gpuvane {

// The command of our own program that must call keep_job().
inline constexpr std::string_view kKeepJobCommand = "keep-job";

// Starts the keeper, which shares the two locks from then on, and gives its pid. Other threads may be running.
Result<int> spawn_job_keeper(const JobOrder& order, const LedgerHandle& handle, const RangeLocks& job_lock);

// The keeper's process. `operands` are its arguments up to "--".
Result<> keep_job(std::span<const std::string> operands, std::vector<std::string> command);

// Guards against a pid that has been used again, or is of another host.
bool is_keeper_of(int pid, const std::string& directory, JobNumber job);

}  // namespace gpuvane
