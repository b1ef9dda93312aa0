#pragma once

// Each job of a sweep has a keeper (see run/keeper.h), which also writes the job's start and end to the journal. So a
// job goes on, and its result is recorded, even if the launcher is killed.
//
// A launcher has threads and cannot fork, so it starts the keeper by running our own program again:
//   job-keeper keep-job DIRECTORY JOB CHANNEL -- COMMAND...
// The keeper gets its order as messages on the descriptor CHANNEL. The rest is for other processes to read in /proc:
// DIRECTORY and JOB tell whose keeper it is, also to other releases, and COMMAND is what `gpuvane status` shows.

#include <span>
#include <string>
#include <string_view>

#include "launch/sweep/attempt.h"

namespace gpuvane {

// The command of our own program that must call keep_job().
inline constexpr std::string_view kKeepJobCommand = "keep-job";

// Starts the keeper and returns its pid. The keeper shares the reservation and the job's lock from then on.
Result<int> spawn_job_keeper(const JobOrder& order, std::span<const std::string> shown_command,
                             const LedgerHandle& handle, const RangeLocks& job_lock);

// The keeper's process. `operands` are its arguments up to "--".
Result<> keep_job(std::span<const std::string> operands, const LaunchContext& context);

// Whether `pid` is still that job's keeper. A pid from the journal may have been reused, or be of another host.
bool is_keeper_of(int pid, const std::string& directory, JobNumber job, const LaunchContext& context);

}  // namespace gpuvane
