#pragma once

// Calls that Linux and macOS spell differently. system_linux.cc and system_macos.cc each supply all of them.

#include <pthread.h>

#include <array>

#include "base/time.h"

namespace gpuvane {

// These return false and set errno if they fail. Both ends of the pipe are closed on exec.
bool open_pipe(std::array<int, 2>& ends, int flags);
bool sync_data(int fd);

// Returns the open() flag for a directory that is used only to look up names. On Linux that needs no read permission.
int directory_search_flag();

// The result includes any time for which the machine was suspended.
Duration time_since_boot();

// These set up and wait on a condition variable whose timeouts are not affected by changes to the system's date.
void init_steady_condition(pthread_cond_t& condition);
void wait_on_steady_condition(pthread_cond_t& condition, pthread_mutex_t& mutex, Duration longest);

// Makes all threads share one malloc arena, which saves memory. There can be a thread for each GPU, and none of them
// allocates enough to need an arena of its own.
void use_one_malloc_arena();

}  // namespace gpuvane
