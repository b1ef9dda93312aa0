#pragma once

// The admission of a job, wired to the real machine and to stderr.

#include <optional>
#include <string>

#include "launch/run/admission_process.h"

namespace gpuvane {

// Fails once the limit ends the driver's start-up.
Result<std::unique_ptr<Engine>> start_launcher_engine(const WaitLimit& limit, std::vector<Backend> backends);

// Gives nothing if --timeout passed, having said so. Call it before any thread has started.
Result<std::optional<Assignment>> wait_for_gpus(const LaunchSettings& settings, LedgerHandle& handle,
                                                const decltype(AdmissionHooks::after_placement)& after_placement);

// "gave up after 2 h of waiting for an idle GPU"
std::string describe_giving_up(Duration timeout, const std::string& awaited);

// The text for --dry-run.
Result<std::string> explain_dry_run(const LaunchRequest& request);

}  // namespace gpuvane
