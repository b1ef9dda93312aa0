#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/usage.h"

namespace gpuvane {

// Reads the cards from another host's `gpuvane usage --format json`, which is untrusted. They get `host` as their host.
Result<std::vector<CardUsage>> read_usage_of_host(std::string_view json, const std::string& host);

}  // namespace gpuvane
