#pragma once

// This user's submitted jobs on this host. Each has a folder in the state directory, which is that of a sweep with one
// job. Locks on the file `lock` beside the folders tell which jobs the queue still holds, since they end with their
// holders.
//
// The queue locks byte N while it holds job N, and submit locks byte 2^32 + N while it hands that over. The file
// last-id has the last id given out. A job's launch record leaves the directory out, and adds the options submitted and
// lane, which are hashes of the directory and of the job's limits.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/ledger/range_locks.h"
#include "launch/sweep/plan/plan.h"

namespace gpuvane {

using JobId = std::uint32_t;

// A submitted job's number within its folder.
inline constexpr JobNumber kOnlyJob = 1;

// "j12". The letter tells it from the number of a sweep's job.
std::string format_job_id(JobId id);
std::optional<JobId> parse_job_id(std::string_view word);

Result<std::string> jobs_directory();

// Empty if there is no state directory.
std::string job_directory(JobId id);

// A job exists from the moment that its journal does. If the disk cannot tell, it is taken to exist.
bool job_exists(JobId id);

// From the oldest to the newest.
std::vector<JobId> list_job_ids();

// The id that was given out last, or 0. Its job may be gone.
JobId last_job_id();

// Makes an empty folder under a new id.
Result<JobId> make_job_folder();

Result<> remove_job_folder(JobId id);

// The queue holds the first of these for as long as it has the job's environment. `submit` and `retry` hold the second
// while they hand the job over.
constexpr ByteRange held_byte(JobId id) { return {id, 1}; }
constexpr ByteRange arriving_byte(JobId id) { return {(std::uint64_t{1} << 32) + id, 1}; }

// Opens the lock file for writing, and makes it if it is missing.
Result<RangeLocks> open_job_locks();

// Only the locks of others count.
bool is_locked(const RangeLocks& locks, ByteRange byte);

// Whether either of a job's two bytes is locked.
bool is_held_in_queue(JobId id);

}  // namespace gpuvane
