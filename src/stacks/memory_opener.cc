#include "stacks/memory_opener.h"

#include <fcntl.h>

namespace gpuvane {

Result<Fd> open_memory_directly(int pid) { return open_file(fmt::format("/proc/{}/mem", pid), O_RDONLY); }

}  // namespace gpuvane
