#pragma once

// A waiter is the launcher of one submitted job (sweep/launcher.h). It runs in the job's surroundings, waits for room,
// starts the job's keeper and measures the job. It knows nothing that the queue does not, so it may be killed at any
// moment, which is also how the queue makes it step back.
//
// It is our own program, run again as
//   job-waiter wait-job DIRECTORY PIPE MICROSECONDS -- COMMAND
// It writes a byte to the descriptor PIPE when the queue should look at the job. MICROSECONDS is what is left of the
// job's --timeout, or empty. COMMAND is what `gpuvane status` shows.

#include <optional>
#include <span>
#include <string>

#include "launch/run/admission.h"
#include "launch/submit/submitted_job.h"
#include "launch/submit/surroundings.h"
#include "launch/sweep/launcher.h"

namespace gpuvane {

// The command of our own program that must call wait_and_run().
inline constexpr std::string_view kWaitJobCommand = "wait-job";

// Returns the waiter's pid. No other thread may be running.
Result<int> spawn_waiter(const SubmittedJob& job, const Surroundings& surroundings, const Fd& wake_pipe,
                         std::optional<Duration> timeout);

// Whether `pid` is still the waiter of the job in that folder.
bool is_waiter_of(int pid, const std::string& directory, const LaunchContext& context);

struct WaiterOrder {
  std::string directory;
  Fd wake_pipe;
  std::optional<Duration> timeout;

  // Also gives the process its name.
  static Result<WaiterOrder> receive(std::span<const std::string> operands);
};

// Returns when the job is over, or its time to wait has passed. The admission must read kJobMeterFields.
Result<SweepResult> wait_and_run(SweepFolder& folder, Admission& admission, const SweepOptions& options,
                                 const Fd& wake_pipe, const std::function<void(std::string_view)>& warn);

}  // namespace gpuvane
