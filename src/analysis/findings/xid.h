#pragma once

#include <string_view>

#include "analysis/findings/finding.h"

namespace gpuvane {

// An Xid is an error report from NVIDIA's driver. This puts its code in words.
std::string_view xid_meaning(int code);

// The finding for one Xid, with its usual cause and what to try.
// `is_shared` says that other jobs than the monitored command were on the card.
Finding xid_finding(int gpu, const SamplePosition& now, int code, bool is_shared = false);

}  // namespace gpuvane
