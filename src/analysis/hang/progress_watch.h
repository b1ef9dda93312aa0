#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "analysis/job/job_processes.h"

namespace gpuvane {

// In rising order of certainty that the job gets on.
enum class Progress {
  none,
  // A rank computes, but only in lines where it has been already, and its memory stays the same. From outside, an
  // endless loop and a long computation both look like that.
  in_place,
  some,
};

// Tells whether a job gets on with something on the host while none of its cards works: a checkpoint, a compilation or
// an evaluation. Any process that computes, moves data, waits for storage or reaches a new line counts.
class ProgressWatch {
 public:
  // CPU time and I/O are judged each time that `window` has passed, so that a brief flurry, as from a logger, does not
  // count. The CPU time of `spinning_pids` is that of waiting for a stuck card.
  Progress add(Duration now, Duration window, const JobSample& job, std::span<const int> spinning_pids);

  // The latest that was read since the watch began, or null.
  const Stack* stack_of(int pid) const;

 private:
  struct Places {
    std::shared_ptr<const Stack> latest;
    std::set<std::size_t> seen;          // hashes of its stacks
    std::optional<double> resident_mib;  // when it was last seen to compute
  };

  Progress judge_window(const JobProcess& process, double seconds, bool is_spinning);
  bool has_reached_new_line(const JobProcess& process);

  EffortMeter efforts_;
  std::optional<Duration> window_start_;
  std::map<int, Places> places_;  // by pid
};

}  // namespace gpuvane
