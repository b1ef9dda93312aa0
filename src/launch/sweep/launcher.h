#pragma once

#include <functional>
#include <optional>
#include <string>

#include "launch/run/admission.h"
#include "launch/sweep/folder.h"
#include "launch/sweep/progress.h"

namespace gpuvane {

struct SweepOptions {
  Need need;
  bool learns_memory = false;
  std::optional<int> max_parallel;
  std::optional<Duration> job_timeout;
  std::optional<Duration> timeout;  // for a card, while none of our own jobs runs
  bool fails_fast = false;
  bool records = false;
};

// Runs what is left of a sweep, and adopts the jobs that are running. It takes over SIGINT, SIGTERM and SIGCHLD.
// The admission must read kJobMeterFields. After an error, the jobs that have started go on.
Result<SweepResult> run_sweep(SweepFolder& folder, Admission& admission, const SweepOptions& options,
                              SweepObserver& observer);

}  // namespace gpuvane
