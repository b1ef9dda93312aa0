#pragma once

// Braces around a name that has no value are ordinary text, as awk, jq and Python's f-strings need them to be. This
// finds those that cannot have been meant as text.

#include <functional>
#include <string_view>

#include "launch/sweep/plan/plan.h"

namespace gpuvane {

// Refuses such a placeholder. It warns of one that is only doubtful, and of a parameter that is not used.
Result<> check_placeholders(const Plan& plan, const std::function<void(std::string_view)>& warn);

}  // namespace gpuvane
