#pragma once

// Reads a Mac's GPUs by running `ioreg`, which needs neither root nor a private framework. One run gives the statistics
// of every GPU and the GPU time of every process, and is shared by all fields of a sample.

#include "backends/backend.h"

namespace gpuvane::apple {

// In a captured tree, on any system, the file `ioreg.txt` stands in for the output of `ioreg`.
Result<std::vector<FoundDevice>> find_devices(const Platform& platform);

}  // namespace gpuvane::apple
