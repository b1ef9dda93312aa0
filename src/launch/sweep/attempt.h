#pragma once

// One run of one job, in the process that keeps it.

#include <functional>
#include <optional>
#include <string>

#include "launch/run/keeper.h"
#include "launch/sweep/state.h"

namespace gpuvane {

inline constexpr Duration kTimeToEnd = 10s;  // between SIGTERM and SIGKILL

struct JobOrder {
  std::string directory;  // the sweep's
  JobNumber job = 0;
  std::string gpus;  // empty to leave it to the visible-devices variable
  std::optional<double> reserved_mib;
  std::optional<Duration> timeout;
  bool records = false;
  CommandSpec command;
};

Result<Fd> open_job_log(const JobOrder& order);

struct Attempt {
  JobEnd end;
  std::optional<Keeper> keeper;  // unless the command could not start. It may have processes left.
};

// Returns when the command has ended. SIGTERM ends it early. All signals must be blocked.
// `prepare` runs in the command's process.
Attempt make_attempt(
    const JobOrder& order, const Lease& lease, const Fd& log, const std::function<void()>& prepare = [] {});

// SIGTERM for all that the job has started, and in the end SIGKILL.
void end_all(Keeper& keeper);

}  // namespace gpuvane
