#pragma once

#include <string>

#include "launch/run/admission.h"

namespace gpuvane {

// What a job would do now, and why, with a line for each limit and card. It reserves nothing and joins no queue.
Result<std::string> explain_decision(Engine& engine, const LaunchRequest& request, const LaunchContext& context);

}  // namespace gpuvane
