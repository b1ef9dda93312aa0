#pragma once

#include "launch/limits/limit_options.h"
#include "launch/placement/candidates.h"

namespace gpuvane {

inline constexpr Duration kUsualHold = 60s;

// Waits for cards, and leaves a process behind that keeps them reserved until the job's memory shows up or `hold` has
// passed. Prints the text that `answer` returns, and returns the exit status.
Result<int> pick_and_reserve(const LaunchSettings& settings, Duration hold,
                             const std::function<std::string(const Assignment&)>& answer);

}  // namespace gpuvane
