#include "stacks/memory.h"

#include <unistd.h>

namespace gpuvane {

std::size_t LiveMemory::read(Address address, std::span<char> buffer) const {
  const ssize_t count = pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(address));
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace gpuvane
