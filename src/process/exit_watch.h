#pragma once

#include <map>
#include <span>

#include "base/file.h"
#include "base/time.h"

namespace gpuvane {

// Sleeps until some process ends, be it anyone's. Before Linux 5.3 it can only sleep.
class ExitWatch {
 public:
  // Replaces the processes to watch.
  void watch(std::span<const int> pids);

  // False if it has ended, or the kernel cannot watch it.
  bool is_watching(int pid) const { return pidfds_.contains(pid) && pidfds_.at(pid); }

  // Also ends for a signal, or when one of `descriptors` can be read. Whether a process ended.
  bool wait(Duration longest, std::span<const int> descriptors = {});

 private:
  std::map<int, Fd> pidfds_;  // closed once the process has ended, so that each wakes us only once
  bool has_missed_one_ = false;
};

}  // namespace gpuvane
