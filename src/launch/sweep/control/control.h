#pragma once

// Acts on a sweep from outside its launcher. Cancelling and retrying append records to the journal, so they work the
// same whether or not a launcher is running. Both need a folder that was opened for appending.

#include <cstddef>
#include <optional>

#include "launch/sweep/control/selection.h"

namespace gpuvane {

// Cancels the selected jobs that are running or would still run, and returns how many they were.
Result<std::size_t> cancel_jobs(JobSelection& selection);

struct RetryOutcome {
  std::size_t retried = 0;
  std::size_t already_pending = 0;  // in the whole sweep
  bool needs_launcher = false;      // there are jobs to run, and the caller must start a launcher for them
};

// Makes the selected jobs that failed or were cancelled pending again. One that is done counts only if it was named.
Result<RetryOutcome> retry_jobs(JobSelection& selection);

enum class WaitOutcome { all_done, some_failed, no_launcher, timed_out };

// Waits for as long as any of the selected jobs is under way.
Result<WaitOutcome> wait_for_jobs(JobSelection& selection, std::optional<Duration> timeout);

}  // namespace gpuvane
