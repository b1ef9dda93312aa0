#pragma once

// Helpers for a process that stays behind when the command that started it returns.

#include <functional>

#include "base/error.h"

namespace gpuvane {

// Runs `body` in a child. Returns 0 as soon as the child calls `ready`, or the child's exit status if it ends before
// that. Call it before any thread has started.
Result<int> fork_until_ready(const std::function<int(const std::function<void()>& ready)>& body);

// Closes what our parent left open for us. Otherwise a CI runner would wait for our copy of its pipes to close, and a
// `flock` in a script would stay locked.
void close_inherited_descriptors();

// Points a descriptor at /dev/null.
void discard_stream(int stream);

// Starts a new session and points the three standard streams at /dev/null. If `messages` is given, stderr goes there
// instead.
void leave_the_terminal(int messages = -1);

}  // namespace gpuvane
