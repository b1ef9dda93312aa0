#include <crt_externs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/thread.h"
#include "process/process_control.h"

namespace gpuvane {

// This polls, because macOS has no sigtimedwait(), and drops a SIGCHLD that has no handler even while it is blocked.
int take_signal(const sigset_t& signals, std::optional<Duration> longest) {
  sigset_t pending;
  sigpending(&pending);
  if (int signal = 0; (pending & signals) != 0 && sigwait(&signals, &signal) == 0) return signal;
  std::this_thread::sleep_for(std::min<Duration>(longest.value_or(1s), 20ms));
  return -1;
}

void adopt_orphans() {}

void rename_process(std::string_view /*name*/) {}

void replace_command_line(std::string_view /*text*/) {}

void signal_when_orphaned(int signal) {
  static std::atomic<int> wanted = 0;
  if (wanted.exchange(signal) != 0 || signal == 0) return;
  auto watcher = start_thread(
      [parent = getppid()] {
        while (getppid() == parent) std::this_thread::sleep_for(200ms);
        kill(getpid(), wanted);
      },
      [](const Error& /*error*/) { wanted = 0; });
  if (watcher) {
    watcher->detach();
  } else {
    wanted = 0;  // we go unwarned, and a later call may try again
  }
}

short spawn_without_fork() { return 0; }

char** own_environment() { return *_NSGetEnviron(); }

int spare_signal() { return SIGEMT; }

}  // namespace gpuvane
