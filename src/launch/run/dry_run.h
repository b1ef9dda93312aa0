#pragma once

#include <string>

#include "launch/run/admission.h"

namespace gpuvane {

// What a job would do now, and why, with a line for each gate and card. It claims nothing and joins no queue.
Result<std::string> explain_decision(const LaunchRequest& request);

}  // namespace gpuvane
