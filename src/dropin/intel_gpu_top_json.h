#pragma once

// One sample as `intel_gpu_top -J` writes it. A value that is unknown is left out.

#include <string>

#include "dropin/intel_gpu_top_groups.h"

namespace gpuvane {

// The text has no line end after it, since a comma may follow.
std::string format_intel_json(std::span<const IntelGroup> groups, const DeviceSample& gpu, Duration period);

}  // namespace gpuvane
