#pragma once

// Brings a sweep's journal in line with the jobs and options that it is run with this time.

#include <cstddef>
#include <optional>
#include <vector>

#include "launch/sweep/journal/folder.h"
#include "launch/sweep/setup/input.h"

namespace gpuvane {

struct SweepChanges {
  std::size_t added = 0;
  std::size_t left_out = 0;    // jobs that had yet to run, and were not given this time
  std::vector<bool> is_given;  // for each job, job 1 first
};

// For the sweep's launcher. It adds the new jobs, takes new metrics from the old logs, and records the launch. Jobs
// that are left out are cancelled until they are given again.
Result<SweepChanges> record_launch(SweepFolder& folder, const SweepSetup& sweep);

// The sweep that is in the directory already, if it is the same one.
std::optional<SweepFolder> open_earlier_run(const SweepSetup& sweep, const LaunchContext& context);

// Adds the new jobs for a launcher that is running. It refuses if that launcher would not run them as they were given.
// The folder must be open for appending.
Result<SweepChanges> add_for_launcher(SweepFolder& folder, const SweepSetup& sweep);

// Whether any job is running, or would be started by a launcher.
bool has_work_left(const SweepState& state);

}  // namespace gpuvane
