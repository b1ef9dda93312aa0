#pragma once
// The options of the commands that read recordings and logs.

#include <vector>

#include "cli/command.h"
#include "importers/runs/run_reader.h"

namespace gpuvane {

// A command's own options, followed by those that read_options() takes.
std::vector<Option> with_read_options(std::vector<Option> own);

// The result prints warnings and a progress bar on stderr.
ReadOptions read_options(OptionReader& options);

}  // namespace gpuvane
