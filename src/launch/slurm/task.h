#pragma once

// One job of a sweep, on its node. Appending is not safe across hosts, so a task writes its records to a file of its
// own, from which a process on the submitting side copies them into the journal.

#include <string>
#include <string_view>

#include "launch/context.h"
#include "launch/sweep/journal/state.h"

namespace gpuvane::slurm {

// The command of our own program that must call run_task().
inline constexpr std::string_view kTaskCommand = "slurm-task";

std::string tasks_directory(const std::string& directory);
std::string task_file_name(const std::string& tag, std::size_t index);

// Runs this task's job under a monitor, unless it has since been cancelled or submitted again. Gives its exit status.
Result<int> run_task(const std::string& directory, const std::string& tag, const LaunchContext& context);

}  // namespace gpuvane::slurm
