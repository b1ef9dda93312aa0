#pragma once

// One attempt at one job of a sweep. This runs in the job's keeper.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launch/run/keeper.h"
#include "launch/sweep/journal/state.h"

namespace gpuvane {

inline constexpr Duration kTimeToEnd = 10s;  // between SIGTERM and SIGKILL

// All that a keeper needs to know to run a job.
struct JobOrder {
  std::string directory;  // the sweep's
  JobNumber job = 0;
  std::vector<int> gpus;  // for a recording; empty to go by the visible-devices variable
  std::optional<double> reserved_mib;
  std::optional<Duration> timeout;
  bool records = false;
  DiagnosisOptions diagnosis;
  CommandSpec command;
  std::vector<std::string> metrics;  // as --metric takes them
};

Result<Fd> open_job_log(const JobOrder& order);

struct JobAttempt {
  JobEnd end;
  // Empty if the command could not start. Otherwise the job may still have processes running.
  std::optional<Keeper> keeper;
};

// Returns when the command has ended. SIGTERM ends it early. All signals must be blocked.
// `prepare` runs in the command's process.
JobAttempt make_attempt(
    const JobOrder& order, const LedgerHandle& handle, const Fd& log, const LaunchContext& context,
    const std::function<void()>& prepare = [] {});

// Sends SIGTERM to every process of the job, and SIGKILL to those that are left after kTimeToEnd.
void end_all(Keeper& keeper);

}  // namespace gpuvane
