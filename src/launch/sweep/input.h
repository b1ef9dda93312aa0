#pragma once

#include <optional>

#include "cli/command.h"
#include "launch/sweep/plan.h"

namespace gpuvane {

// The jobs that the command line or its --file describes; nothing if it describes none, as when it resumes a --dir.
// A TOML file's options go into `arguments`, below the flags.
Result<std::optional<Plan>> read_plan(Arguments& arguments, const std::vector<Option>& options);

}  // namespace gpuvane
