#pragma once

// Keeps a journal in step with Slurm. Any process of the sweep's owner may do so, with or without a launcher alive.

#include <functional>
#include <span>

#include "launch/slurm/client.h"
#include "launch/sweep/journal/folder.h"

namespace gpuvane::slurm {

// What to add to the journal for a submitted job. `task` is null if Slurm does not know it, and `reported` are the
// records of its task's file.
std::string records_for(JobNumber number, const SweepState& state, const ArrayTask* task,
                        std::span<const JournalRecord> reported);

// Asks Slurm only if some job is submitted. If Slurm does not answer, nothing is concluded.
Result<> catch_up(SweepFolder& folder);

// Submits `jobs` as one array. A random tag is appended to the request's name, and the sweep's directory and the tag to
// its command.
Result<> submit(SweepFolder& folder, std::span<const JobNumber> jobs, ArrayRequest request);

// Cancels the Slurm tasks of these jobs. The jobs become pending again, unless they were cancelled in the journal too.
Result<> withdraw(SweepFolder& folder, std::span<const JobNumber> jobs, bool only_queued);

}  // namespace gpuvane::slurm
