#pragma once

#include <string>

#include "model/frame.h"

namespace gpuvane {

FieldSet intel_gpu_top_fields();

// One sample as `intel_gpu_top -J` prints it, without a line end. What is unknown is left out.
std::string format_intel_gpu_top(const DeviceSample& gpu, Duration period);

}  // namespace gpuvane
