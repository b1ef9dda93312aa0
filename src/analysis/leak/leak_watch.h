#pragma once

#include <optional>

#include "analysis/findings/finding.h"
#include "analysis/leak/memory_trace.h"

namespace gpuvane {

// Follows one holder of memory, a process or whatever no process explains, through one job after another.
class LeakWatch {
 public:
  explicit LeakWatch(int gpu) : gpu_(gpu) {}

  // `ceiling_mib` is the most that it could hold beside the card's other users.
  void add(const SamplePosition& now, double mib, std::optional<double> ceiling_mib);
  void end_job();

  double latest_mib() const { return latest_mib_; }
  // A long wait around a short job does not make that job long enough.
  bool was_judged() const { return held_a_job_ ? judged_a_job_ : judged_a_wait_; }

  // Of the jobs that have ended.
  const std::optional<Finding>& worst_leak() const { return worst_leak_; }

  // Of the job so far. It is judged again when it is a 32nd longer, and every minute for as long as it leaks.
  const std::optional<Finding>& present_leak() const;

  std::optional<ProcessRef> process;

 private:
  std::optional<Finding> judge() const;

  int gpu_;
  MemoryTrace trace_;
  Duration latest_time_{};
  double latest_mib_ = 0;
  std::optional<double> ceiling_mib_;
  bool held_a_job_ = false;
  bool judged_a_job_ = false;
  bool judged_a_wait_ = false;
  std::optional<Finding> worst_leak_;
  mutable std::optional<Finding> present_leak_;
  mutable std::uint64_t next_judgement_ = 0;  // in readings
  mutable Duration judged_at_{};
};

// Keeps the leak that grew most.
void keep_worse(std::optional<Finding>& worst, const std::optional<Finding>& leak);

}  // namespace gpuvane
