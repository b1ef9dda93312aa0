#pragma once

#include <optional>

#include "model/frame.h"

namespace gpuvane {

// Turns each reading that cannot be true into an error, whichever backend gave it. `power_limit_w` is the card's
// limit, if an earlier read gave it.
void reject_impossible_readings(DeviceSample& sample, std::optional<double> power_limit_w);

}  // namespace gpuvane
