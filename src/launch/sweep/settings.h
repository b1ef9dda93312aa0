#pragma once

#include "cli/launch/job_table.h"
#include "launch/limits/limit_options.h"
#include "launch/slurm/client.h"
#include "launch/sweep/launcher.h"

namespace gpuvane {

struct SweepSettings {
  LaunchSettings launch;
  SweepOptions options;
  std::optional<slurm::ArrayRequest> slurm;  // without what depends on the sweep's directory
  JobsFormat format = JobsFormat::text;
  Launch record;
};

Result<SweepSettings> read_sweep_settings(const Arguments& arguments, const std::string& working_directory);

// With --dir alone, a sweep goes on where it was last launched, and with those options. This enters that directory.
Result<Plan> recall_launch(const std::string& directory, Arguments& arguments);

}  // namespace gpuvane
