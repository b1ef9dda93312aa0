// Preloaded, it shows a program the faults that a test must not cause on the machine itself. The file that
// GPUVANE_TEST_FAULTS names holds a Faults, and tests/support/shim.py changes it while the program runs.
// GPUVANE_TEST_THREADS is the number of threads that each process may have at once, besides its first.
// GPUVANE_TEST_DEAD_FILE is a path whose stat() says "stuck" on stderr and never returns, as on a dead NFS server.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

struct Faults {
  long wall_ahead_s;
  long boot_ahead_s;
  long is_over_quota;  // NFS reports this only when a file is closed
};

const volatile Faults* faults = nullptr;

// This makes raw system calls, because a sanitizer that intercepts open() and mmap() may not have started yet.
[[gnu::constructor]] void map_faults() {
  const char* const path = std::getenv("GPUVANE_TEST_FAULTS");
  const long file = path == nullptr ? -1 : syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
  if (file < 0) return;
  const long address = syscall(SYS_mmap, nullptr, sizeof(Faults), PROT_READ, MAP_SHARED, file, 0);
  if (address != -1) faults = reinterpret_cast<Faults*>(address);  // NOLINT(performance-no-int-to-ptr)
  syscall(SYS_close, file);
}

bool is_written_file(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
}

std::atomic<long> running_threads = 0;

struct ThreadStart {
  void* (*body)(void*);
  void* argument;
};

void* run_counted(void* allocated) {
  const ThreadStart start = *static_cast<ThreadStart*>(allocated);
  std::free(allocated);
  void* const result = start.body(start.argument);
  --running_threads;
  return result;
}

}  // namespace

extern "C" {

// Before 2.33, glibc calls it __xstat.
[[gnu::visibility("default")]] int new_stat(const char* path, struct stat* status) asm("stat");
[[gnu::visibility("default")]] int old_stat(int version, const char* path, struct stat* status) asm("__xstat");

int old_stat(int /*version*/, const char* path, struct stat* status) {
  const char* const dead = std::getenv("GPUVANE_TEST_DEAD_FILE");
  if (dead != nullptr && std::strcmp(path, dead) == 0) {
    syscall(SYS_write, STDERR_FILENO, "stuck\n", 6);
    for (;;) pause();
  }
  return static_cast<int>(syscall(SYS_newfstatat, AT_FDCWD, path, status, 0));
}

int new_stat(const char* path, struct stat* status) { return old_stat(0, path, status); }

[[gnu::visibility("default")]] int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock_id, tp));
  if (result != 0 || faults == nullptr) return result;
  if (clock_id == CLOCK_REALTIME) tp->tv_sec += faults->wall_ahead_s;
  if (clock_id == CLOCK_BOOTTIME) tp->tv_sec += faults->boot_ahead_s;
  return 0;
}

[[gnu::visibility("default")]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                                  void* (*body)(void*), void* argument) noexcept {
  const auto next = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  const char* const allowed = std::getenv("GPUVANE_TEST_THREADS");
  if (allowed == nullptr) return next(thread, attributes, body, argument);

  auto* const start = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
  if (start == nullptr) return EAGAIN;
  *start = {body, argument};
  const bool has_room = running_threads++ < std::strtol(allowed, nullptr, 10);
  const int error = has_room ? next(thread, attributes, run_counted, start) : EAGAIN;
  if (error == 0) return 0;
  --running_threads;
  std::free(start);
  return error;
}

[[gnu::visibility("default")]] int close(int fd) {
  const int error = faults != nullptr && faults->is_over_quota != 0 && is_written_file(fd) ? EDQUOT : 0;
  const int result = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "close"))(fd);
  if (error == 0) return result;
  errno = error;
  return -1;
}
}
