#pragma once

// dcgm-exporter's job-mapping directory, which a scheduler's prolog and epilog keep.

#include <optional>
#include <string>
#include <vector>

#include "exporter/exposition.h"

namespace gpuvane::exporter {

// Gives an `hpc_job` label for each line of the GPU's file, which is named "0", or "2.1" for a MIG instance. If there
// is no job, it gives one empty set of labels, so that the GPU still gets its series.
std::vector<Labels> read_job_labels(const std::string& directory, int gpu, std::optional<int> gpu_instance);

}  // namespace gpuvane::exporter
