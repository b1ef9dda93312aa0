#pragma once

// Each job of a sweep has a keeper (see run/keeper.h), which also writes the job's start and end to the journal. So a
// job goes on, and its result is recorded, even if the launcher is killed.
//
// A keeper is forked by keeper_starter.h, and gets its order as messages (order.h). It gives itself the command line
//   job-keeper keep-job DIRECTORY JOB -- COMMAND...
// for other processes to read in /proc: DIRECTORY and JOB tell whose keeper it is, also to other releases, and COMMAND
// is what `gpuvane status` shows.

#include <string>
#include <string_view>

#include "launch/sweep/keeper/attempt.h"
#include "process/message.h"

namespace gpuvane {

// The hidden command of our own program in which keepers run.
inline constexpr std::string_view kKeepJobCommand = "keep-job";

// What a keeper starts with.
struct KeeperInheritance {
  MessageChannel orders;
  Fd reservation;
  Fd job_lock;
};

// The keeper's process. All signals must be blocked.
Result<> keep_job(KeeperInheritance inherited, const LaunchContext& context);

// Whether `pid` is still that job's keeper. A pid from the journal may have been reused, or be of another host.
bool is_keeper_of(int pid, const std::string& directory, JobNumber job, const LaunchContext& context);

}  // namespace gpuvane
