#pragma once

// A sweep runs many jobs and survives the end of any of its processes. Its only state is the journal in its directory.
// The launcher takes the next job that is due (backlog.h), waits for room (run/admission.h), and starts a keeper for
// it. The keeper records the job's start and end itself, so jobs go on when the launcher is killed, and the next
// launcher adopts them.
//
//   plan/       has the jobs: a command with every combination of its parameters.
//   setup/      reads a sweep from a command line, a file or its last launch.
//   journal/    has the directory, its records and what they mean.
//   keeper/     is the process that runs one job.
//   measuring/  tells what the jobs use, and records them.
//   control/    acts on a sweep for `gpuvane jobs`, also by appending records.

#include <functional>
#include <optional>
#include <string>

#include "launch/run/admission.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/progress.h"

namespace gpuvane {

struct SweepOptions {
  Need need;
  bool learns_memory = false;
  std::optional<int> max_parallel;
  std::optional<Duration> job_timeout;
  // The longest wait for a card, counted only while none of the sweep's own jobs runs.
  std::optional<Duration> timeout;
  bool fails_fast = false;
  bool records = false;  // each job with a monitor of its own
  // The launcher records the jobs that have no monitor. One that a diagnosis needs records its job as well.
  bool records_from_samples = false;
};

// Runs what is left of a sweep, and adopts the jobs that are running. It takes over SIGINT, SIGTERM and SIGCHLD.
// The admission must read kJobMeterFields. After an error, the jobs that have started go on.
Result<SweepResult> run_sweep(SweepFolder& folder, Admission& admission, const SweepOptions& options,
                              SweepObserver& observer);

}  // namespace gpuvane
