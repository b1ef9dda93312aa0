#pragma once

#include <functional>

#include "base/file.h"

namespace gpuvane {

// Opens the memory of a process for reading. An error says why that is not permitted.
using MemoryOpener = std::function<Result<Fd>(int pid)>;

// Opens it in this process, which the kernel may allow only to an ancestor of `pid`.
Result<Fd> open_memory_directly(int pid);

}  // namespace gpuvane
