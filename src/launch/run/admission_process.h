#pragma once

// The process that starts a job never loads a GPU driver, so that no fault there can reach the job or delay its exit
// status. A forked child, the admission process, reads the GPUs and does the waiting instead. It makes the reservation
// through a ledger handle that it shares with its parent, and then sends the parent the assignment.

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "launch/limits/limit_options.h"
#include "launch/run/admission.h"
#include "launch/run/wait_limit.h"

namespace gpuvane {

// All of these are called in the admission process.
struct AdmissionHooks {
  std::function<Result<std::unique_ptr<Engine>>(const WaitLimit&)> start_engine;
  std::function<void(const std::string&)> on_waiting;  // as in Patience

  // What the process does once the job may start. It must call `release_parent`, until which the parent waits. The
  // process is killed when the parent ends, unless this cancels that with signal_when_orphaned().
  std::function<void(Admission&, const Placement&, const std::function<void()>& release_parent)> after_placement;
};

struct WaitTimedOut {
  std::string awaited;  // as Admission::explain_wait() gives it
};

using AdmissionOutcome = std::variant<Assignment, WaitTimedOut>;

// With an Assignment, `handle` holds the reservation. Call this before any thread has started.
Result<AdmissionOutcome> wait_in_admission_process(const LaunchSettings& settings, LedgerHandle& handle,
                                                   const AdmissionHooks& hooks, const LaunchContext& context);

}  // namespace gpuvane
