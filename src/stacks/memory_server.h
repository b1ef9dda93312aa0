#pragma once

// At Yama's scope 1, the default on Ubuntu, only an ancestor of a process may open its memory. The kernel checks that
// only at the opening, so the gpuvane that started a job opens it for its monitor, `gpuvane stacks` and `gpuvane top`,
// and passes the descriptor on. It reads nothing from it.
//
// The descriptor is read-only, is of a descendant, and goes only to a process of the same user, in the same pid and
// user namespaces. The socket has an abstract name, made from the pid and the start time, so it is found from a
// process's ancestry and leaves no file.

#include "base/file.h"

namespace gpuvane {

// Serves from now until this process ends, on a thread that takes no signals, so that a request never holds up the
// caller. Call it once, after the last fork_child() and after closing inherited descriptors. If it cannot serve, then
// those who ask say so.
void serve_memory_of_descendants();

// Asks one process. The result is empty if it does not serve, refuses, or takes over two seconds.
Fd ask_for_memory(int server, int pid);

// Asks the ancestors of `pid`, nearest first.
Fd ask_ancestors_for_memory(int pid);

}  // namespace gpuvane
