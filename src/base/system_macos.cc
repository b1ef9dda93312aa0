#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "base/system.h"

namespace gpuvane {

bool open_pipe(std::array<int, 2>& ends, int flags) {
  if (pipe(ends.data()) != 0) return false;
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, flags);
  }
  return true;
}

bool sync_data(int fd) { return fsync(fd) == 0; }

int directory_search_flag() { return O_RDONLY; }  // O_SEARCH came only with macOS 13

Duration time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);  // unlike Linux's, this clock keeps counting during sleep
  return time.tv_sec * 1s + time.tv_nsec / 1000 * 1us;
}

void init_steady_condition(pthread_cond_t& condition) { pthread_cond_init(&condition, nullptr); }

void wait_on_steady_condition(pthread_cond_t& condition, pthread_mutex_t& mutex, Duration longest) {
  const timespec wait{longest / 1s, (longest % 1s) / 1ns};
  pthread_cond_timedwait_relative_np(&condition, &mutex, &wait);
}

void use_one_malloc_arena() {}

}  // namespace gpuvane
