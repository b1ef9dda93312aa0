#pragma once

// The values of a sweep's parameter as they are typed: "1e-3,1e-4", "0..4", "0..100..25". Within a value, "\," is a
// comma, and "1\..2" is no range.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpuvane {

inline constexpr std::size_t kMaxJobs = 1'000'000;

tl::unexpected<Error> too_many_jobs();

// Checks the text as parse_values() does, but expands no range.
Result<std::size_t> count_values(std::string_view text);

Result<std::vector<std::string>> parse_values(std::string_view text);

}  // namespace gpuvane
