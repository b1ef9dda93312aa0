#pragma once

#include <vector>

#include "engine/engine.h"
#include "monitor/session.h"

namespace gpuvane {

// Returns those of `all` that a command with our environment can use, by any vendor's mask. If CUDA may number the
// cards differently from us, all of them are watched, and the likely ones are `expected`.
Result<WatchedGpus> gpus_of_command(Engine& engine, const std::vector<int>& all);

}  // namespace gpuvane
