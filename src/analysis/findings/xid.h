#pragma once

#include "analysis/findings/finding.h"

namespace gpuvane {

std::string_view xid_meaning(int code);

// An error report from NVIDIA's driver, in words.
Finding xid_finding(int gpu, const SamplePosition& now, int code);

}  // namespace gpuvane
