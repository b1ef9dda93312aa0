#include "stacks/memory_server.h"

namespace gpuvane {

// macOS has no file for a process's memory.

void serve_memory_of_descendants() {}

Fd ask_for_memory(int /*server*/, int /*pid*/) { return {}; }

Fd ask_ancestors_for_memory(int /*pid*/) { return {}; }

}  // namespace gpuvane
