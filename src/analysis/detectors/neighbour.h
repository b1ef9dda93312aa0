#pragma once

#include <optional>

#include "analysis/summary.h"

namespace gpuvane {

// Someone else's use of a GPU while the command was on it. Sitting on a little memory, as a desktop does, is not use.
std::optional<Finding> find_neighbour(const GpuSummary& gpu, const Span& command_seen);

}  // namespace gpuvane
