#pragma once

#include <string>

#include "base/error.h"

namespace gpuvane {

// Returns $XDG_STATE_HOME/gpuvane/<host>. The host's name is in the path because hosts often share home directories.
// The runtime directory is not used because it is deleted at logout.
Result<std::string> state_directory();

}  // namespace gpuvane
