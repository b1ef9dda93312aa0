#pragma once

#include <string>

#include "base/error.h"

namespace gpuvane {

// $XDG_STATE_HOME/gpuvane/<host>: homes are shared between hosts, and the runtime directory goes at logout.
Result<std::string> state_directory();

}  // namespace gpuvane
