#pragma once

// What `gpuvane sweep` and `gpuvane jobs` share.

#include <cstddef>

#include "cli/command.h"
#include "cli/output.h"
#include "launch/sweep/setup/input.h"
#include "report/sweep/job_table.h"
#include "report/sweep/sweep_table.h"

namespace gpuvane {

// The terminal's width. A file or a pipe gets whole lines.
std::size_t job_table_width();

// Starts a launcher in the background, and returns once nothing is left that could refuse the sweep.
Result<int> launch_detached(const SweepSetup& sweep, OutputFormat format);

}  // namespace gpuvane
