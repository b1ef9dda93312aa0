#pragma once

#include <vector>

#include "engine/engine.h"
#include "model/run.h"

namespace gpuvane {

// Those of `all` that CUDA shows to a command with our environment. Where that is in doubt it is all of them, and
// `start` names the likely ones.
Result<std::vector<int>> gpus_of_command(Engine& engine, const std::vector<int>& all, RunStart& start);

}  // namespace gpuvane
