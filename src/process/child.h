#pragma once

#include <functional>

#include "base/error.h"

namespace gpuvane {

// Runs `body` in a forked copy of this process, which exits with its result. Call it before any thread has started.
Result<int> fork_child(const std::function<int()>& body);

// What a shell would put in $? for a status from waitpid().
int exit_status_of(int wait_status);

}  // namespace gpuvane
