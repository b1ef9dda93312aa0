#pragma once

// Calls that Linux and macOS spell differently. system_linux.cc and system_macos.cc each supply all of them.

#include <pthread.h>

#include <array>

#include "base/time.h"

namespace gpuvane {

// These give false and set errno if they fail. The pipe is closed on exec.
bool open_pipe(std::array<int, 2>& ends, int flags);
bool sync_data(int fd);

// Opens a directory only to look names up in it, which needs no right to list it.
int directory_search_flag();

// With any time for which the machine was suspended.
Duration time_since_boot();

// A condition variable whose waits are not lengthened by setting the date back.
void init_steady_condition(pthread_cond_t& condition);
void wait_on_steady_condition(pthread_cond_t& condition, pthread_mutex_t& mutex, Duration longest);

// There can be a thread for each GPU, and none allocates enough to deserve an arena of its own.
void use_one_malloc_arena();

}  // namespace gpuvane
