#pragma once

// For a process that stays behind when the command that started it returns.

#include <functional>

#include "base/error.h"

namespace gpuvane {

// Runs `body` in a child. Gives 0 as soon as that calls `ready`, and else its exit status. Call it before any thread
// has started.
Result<int> fork_until_ready(const std::function<int(const std::function<void()>& ready)>& body);

// A CI runner waits until every copy of its pipes is closed, and a `flock` in a script holds while its file is open.
void close_inherited_descriptors();

// Points a descriptor at /dev/null.
void discard_stream(int stream);

// Starts a session of its own, with no streams but `messages`, if given, as stderr.
void leave_the_terminal(int messages = -1);

}  // namespace gpuvane
