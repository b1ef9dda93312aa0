#pragma once

#include <map>
#include <span>

#include "base/file.h"
#include "base/time.h"

namespace gpuvane {

// Sleeps until one of a set of processes ends, whoever owns them. Linux before 5.3 has no pidfd, so there it sleeps for
// the whole time.
class ExitWatch {
 public:
  // Replaces the processes to watch.
  void watch(std::span<const int> pids);

  // False if it has ended, or the kernel cannot watch it.
  bool is_watching(int pid) const { return pidfds_.contains(pid) && pidfds_.at(pid); }

  // Returns true if a watched process ended. It also wakes for a signal, or when one of `descriptors` can be read.
  bool wait(Duration longest, std::span<const int> descriptors = {});

 private:
  std::map<int, Fd> pidfds_;  // closed once the process has ended, so that each wakes us only once
  bool has_missed_one_ = false;
};

}  // namespace gpuvane
