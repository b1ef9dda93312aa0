#pragma once

#include <csignal>
#include <initializer_list>

namespace gpuvane {

inline sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// A mask survives exec, so this is for a process that is about to become another program.
inline void unblock_all_signals() {
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace gpuvane
