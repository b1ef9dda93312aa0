#pragma once

// A submitted job's directory and environment are never written to disk, so some process must hold them until the job
// is over. One for each job would be too large. So the first `gpuvane submit` starts a queue process, later ones hand
// their jobs to it over a socket, and it ends with its last job. It loads no driver: it gives the jobs that could go
// next a waiter each (schedule.h, turns.h, waiter.h).
//
// It has a twin, a forked copy that shares the socket, the locks and the store, and that only waits for it to die. If
// either is killed, the other makes a new twin. Whether a job has run is only ever decided by the job's journal.
//
// A job is handed over in three steps, so that a kill of either side leaves it whole or absent:
//   1. `submit` locks the job's arriving_byte(), and sends "job". The queue stores that, and answers "held".
//   2. `submit` writes the journal, and unlocks the byte.
//   3. `submit` sends "look", and the queue answers "seen" once the job has its place among the others.

#include <functional>
#include <span>
#include <string>

#include "launch/submit/schedule.h"

namespace gpuvane {

// The command of our own program that must call hold_jobs().
inline constexpr std::string_view kHoldJobsCommand = "hold-jobs";

// Hands a job to the queue process, which is started if there is none. `commit` is step 2, and the caller must have
// locked the job's arriving_byte(). No other thread may be running.
Result<> hand_over(const Handover& job, const std::function<Result<>()>& commit);

// The queue process. It returns when it holds no job.
Result<> hold_jobs(std::span<const std::string> operands, const TellOfEnd& tell, const LaunchContext& context);

}  // namespace gpuvane
