#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <ctime>

#include "base/system.h"

namespace gpuvane {

bool open_pipe(std::array<int, 2>& ends, int flags) { return pipe2(ends.data(), flags | O_CLOEXEC) == 0; }

bool sync_data(int fd) { return fdatasync(fd) == 0; }

int directory_search_flag() { return O_PATH; }

Duration time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1s + time.tv_nsec / 1000 * 1us;
}

void init_steady_condition(pthread_cond_t& condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&condition, &attributes);
  pthread_condattr_destroy(&attributes);
}

void wait_on_steady_condition(pthread_cond_t& condition, pthread_mutex_t& mutex, Duration longest) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const auto then = std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec) + longest;
  const timespec until{then / 1s, (then % 1s).count()};
  pthread_cond_timedwait(&condition, &mutex, &until);
}

void use_one_malloc_arena() { mallopt(M_ARENA_MAX, 1); }

}  // namespace gpuvane
