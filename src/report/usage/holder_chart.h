#pragma once

#include <string>

#include "model/usage.h"

namespace gpuvane {

// The HTML of a figure for each host, with a lane for each card that shows who held it when.
std::string holder_charts(const UsageReport& report);

}  // namespace gpuvane
