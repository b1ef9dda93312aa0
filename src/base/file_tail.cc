#include "base/file_tail.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace gpuvane {

std::string read_tail(const Fd& file, long start, std::size_t limit) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  const long end = status.st_size;
  std::string tail(std::clamp(end - start, 0L, static_cast<long>(limit)), '\0');
  tail.resize(std::max(pread(file.get(), tail.data(), tail.size(), end - std::ssize(tail)), ssize_t{0}));
  return tail;
}

}  // namespace gpuvane
