#pragma once

#include <functional>

#include "base/file.h"

namespace gpuvane {

// Opens the memory of a process for reading. An error says why that is not permitted.
using MemoryOpener = std::function<Result<Fd>(int pid)>;

// Opens it in this process, which the kernel may allow only to an ancestor of `pid`.
Result<Fd> open_memory_directly(int pid);

// Opens it in this process or, if the kernel refuses that, through a gpuvane among the ancestors of `pid` (see
// memory_server.h). An error's message is the reason and what to do, such as "it belongs to another user; …".
Result<Fd> open_memory(int pid);

}  // namespace gpuvane
