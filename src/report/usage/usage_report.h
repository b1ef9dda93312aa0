#pragma once

// The formats of `gpuvane usage`.

#include <cstddef>
#include <string>

#include "model/usage.h"

namespace gpuvane {

std::string usage_text(const UsageReport& report, std::size_t width);
std::string usage_csv(const UsageReport& report);
std::string usage_json(const UsageReport& report, bool with_timeline);
std::string usage_html(const UsageReport& report);

}  // namespace gpuvane
