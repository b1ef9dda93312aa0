#pragma once

// Submits jobs, and acts on them afterwards. No other thread may be running.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "launch/submit/submitted_job.h"
#include "launch/sweep/control/control.h"
#include "launch/sweep/setup/settings.h"

namespace gpuvane {

// The job finds its id in this variable.
inline constexpr const char* kJobIdVariable = "GPUVANE_JOB_ID";

// Under Slurm, this command of our own program stands before slurm::kTaskCommand and its operands.
inline constexpr std::string_view kSubmittedTaskCommand = "submitted-task";

// Whether one of the latest jobs asked for the same and was not refused. The driver then need not be asked again.
bool is_known_to_fit(const Launch& launch, const LaunchContext& context);

// Whether the first word of a command is sure not to name a program now, here or on the PATH.
bool is_program_missing(const std::string& word);

// Queues the plan's one job, to run in our own surroundings. The option `after` must hold ids.
Result<JobId> submit_job(const Plan& plan, const SweepSettings& settings, const LaunchContext& context);

// Queues a job that is over again, with the same options. Its surroundings are gone by then, so it gets ours.
Result<> retry_job(const SubmittedJob& job, const LaunchContext& context);

bool was_submitted_from_here(const SubmittedJob& job);

// The jobs that must not be removed, each with the reason: it is not over, or another has yet to follow it.
std::map<JobId, std::string> jobs_in_use(const std::function<void(std::string_view)>& warn,
                                         const LaunchContext& context);

// Deletes a job with its log and recording.
Result<> remove_job(JobId id, const LaunchContext& context);

// Returns false if the time ran out.
Result<bool> wait_for_submitted(std::span<const JobId> ids, std::optional<Duration> timeout,
                                const LaunchContext& context);

}  // namespace gpuvane
