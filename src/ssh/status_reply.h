#pragma once

#include <string_view>

#include "model/fleet.h"

namespace gpuvane::ssh {

// Reads one reply of status_script(), which is untrusted. It is dated `now`, since that host's clock may be wrong. The
// host is left without a name.
Result<FleetHost> parse_status_reply(std::string_view reply, WallTime now);

}  // namespace gpuvane::ssh
