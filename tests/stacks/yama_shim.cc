// Preloaded, it refuses to open any process's memory, as Yama does to a program that is no ancestor. The file that
// GPUVANE_TEST_SCOPE names stands in for Yama's setting.

#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const unsigned mode = (flags & O_CREAT) != 0 ? va_arg(rest, unsigned) : 0;
  va_end(rest);
  if (std::strncmp(path, "/proc/", 6) == 0 && std::strcmp(std::strrchr(path, '/'), "/mem") == 0) {
    errno = EACCES;
    return -1;
  }
  const bool is_setting = std::strcmp(path, "/proc/sys/kernel/yama/ptrace_scope") == 0;
  return static_cast<int>(
      syscall(SYS_openat, AT_FDCWD, is_setting ? std::getenv("GPUVANE_TEST_SCOPE") : path, flags, mode));
}
