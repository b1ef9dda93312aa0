#pragma once

// Works out which sweep is meant, from a command line, the file that it names, or the journal of an earlier launch.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "launch/sweep/plan/plan.h"
#include "launch/sweep/setup/settings.h"

namespace gpuvane {

// All that a launcher needs to start or resume a sweep.
struct SweepSetup {
  std::string directory;  // absolute
  Plan plan;
  SweepSettings settings;
  bool is_recalled = false;  // the plan is the journal's, as no jobs were given
};

// `options` are those that a TOML file may set. What it sets is added to `arguments`, where flags take precedence.
// If the arguments give a --dir and no jobs, this resumes that sweep as recall_sweep() does.
Result<SweepSetup> read_sweep(Arguments& arguments, std::span<const Option> options,
                              const std::function<void(std::string_view)>& warn, const LaunchContext& context);

// The sweep in `directory`, which must be absolute, with the options of its last launch. This changes the working
// directory to that launch's.
Result<SweepSetup> recall_sweep(const std::string& directory, const std::function<void(std::string_view)>& warn,
                                const LaunchContext& context);

}  // namespace gpuvane
