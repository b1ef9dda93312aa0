#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "analysis/job/job_processes.h"

namespace gpuvane {

// Tells whether a job gets on with something on the host while none of its cards works: a checkpoint, a compilation or
// an evaluation. Any process that computes, moves data, waits for storage or reaches a new line counts. So a loop that
// computes for ever is taken for progress, since from outside it looks the same as a long computation.
class ProgressWatch {
 public:
  // Returns whether there has been progress. CPU time and I/O are judged each time that `window` has passed, so that a
  // brief flurry, as from a logger, does not count. The CPU time of `spinning_pids` is that of waiting for a stuck
  // card.
  bool add(Duration now, Duration window, const JobSample& job, std::span<const int> spinning_pids);

  // The latest that was read since the watch began, or null.
  const Stack* stack_of(int pid) const;

 private:
  struct Places {
    std::shared_ptr<const Stack> latest;
    std::set<std::size_t> seen;  // hashes of its stacks
  };

  bool has_reached_new_line(const JobProcess& process);

  EffortMeter efforts_;
  std::optional<Duration> window_start_;
  std::map<int, Places> places_;  // by pid
};

}  // namespace gpuvane
