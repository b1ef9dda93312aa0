#pragma once

// `gpuvane jobs report`: what `report` says of a job's recording.

#include "cli/command.h"
#include "launch/sweep/control/selection.h"

namespace gpuvane {

// The selection must come to one job. Of the arguments, this reads --format, --brief, --output and --fail-on.
Result<int> report_job(const JobSelection& selection, const Arguments& arguments);

}  // namespace gpuvane
