#pragma once

// The values of a request as people write them, on the command line or in Python.

#include <string_view>

#include "base/error.h"
#include "launch/placement/request.h"

namespace gpuvane {

Result<double> parse_reservation_size(std::string_view text);  // in whole MiB
Result<Policy> parse_policy(std::string_view text);
Result<int> parse_utilization_limit(std::string_view text);
Result<Duration> parse_cpu_window(std::string_view text);
Result<double> parse_percent(std::string_view text);
Result<double> parse_shares(std::string_view text);
Result<unsigned> parse_user(std::string_view text);
Result<int> parse_positive(std::string_view text);
Result<int> parse_natural(std::string_view text);  // 0 or more

// The limits for each user, if `shares` users divide the host's between them.
LoadLimits share_of(const LoadLimits& host, double shares);

}  // namespace gpuvane
