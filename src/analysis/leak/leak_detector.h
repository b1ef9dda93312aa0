#pragma once

#include <optional>
#include <vector>

#include "analysis/findings/finding_log.h"
#include "analysis/leak/leak_watch.h"
#include "analysis/summary.h"

namespace gpuvane {

// Finds leaks on one GPU. Each process is judged by itself, so that one's growth is neither hidden by another's nor
// blamed on it; what the processes do not explain, which in a log is everything, is judged as one more.
class LeakDetector {
 public:
  explicit LeakDetector(int gpu) : gpu_(gpu), rest_(gpu) {}

  void add(const SamplePosition& now, const DeviceSample& sample);

  // With a command, `use` is its use of this GPU, and only growth that may be its own counts.
  std::vector<Finding> present_leaks(std::optional<CommandUse> use) const;
  LeakVerdict finish(std::optional<CommandUse> use, FindingLog& log);

 private:
  struct Followed {
    LeakWatch watch;
    std::uint64_t last_seen = 0;  // the sample, counted from 1
  };

  // Of the processes that are no longer followed.
  struct Outcome {
    bool was_judged = false;
    std::optional<Finding> worst_leak;
  };

  Followed* follow(const Process& process);
  void retire(LeakWatch& watch);
  bool rest_counts(std::optional<CommandUse> use) const;

  int gpu_;
  std::vector<Followed> followed_;
  LeakWatch rest_;
  Outcome of_command_;
  Outcome of_others_;
  Outcome of_strangers_;  // whose pids mean nothing here
  bool knows_command_memory_ = false;
  bool knows_memory_ = false;
};

}  // namespace gpuvane
