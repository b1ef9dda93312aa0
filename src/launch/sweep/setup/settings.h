#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "launch/limits/limit_options.h"
#include "launch/slurm/client.h"
#include "launch/sweep/launcher.h"

namespace gpuvane {

inline constexpr Option kSbatchOption{.name = "sbatch-arg",
                                      .value = "ARG",
                                      .help = "Pass this to sbatch, as in --sbatch-arg=--time=2:00:00",
                                      .repeats = true};

// A command's own options, followed by those that `sweep` and `submit` share, which include the limits.
std::vector<Option> with_job_options(std::vector<Option> own);

// A sweep's options, converted and checked.
struct SweepSettings {
  LaunchSettings launch;
  SweepOptions options;
  std::optional<slurm::ArrayRequest> slurm;  // with --slurm; it lacks what depends on the sweep's directory
  Launch record;                             // what to write to the journal when the launcher starts
  std::string sort;                          // as --sort takes it, or empty
};

// The jobs will run in the current working directory.
Result<SweepSettings> read_sweep_settings(const Arguments& arguments, const std::function<void(std::string_view)>& warn,
                                          const LaunchContext& context);

}  // namespace gpuvane
