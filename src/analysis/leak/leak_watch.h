#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "analysis/findings/finding.h"
#include "analysis/leak/memory_trace.h"

namespace gpuvane {

// Follows one holder of memory: a process, or the memory that no process explains. The holder may run one job after
// another, and each job is judged by itself.
class LeakWatch {
 public:
  explicit LeakWatch(Scope scope) : scope_(std::move(scope)) {}

  // `ceiling_mib` is the most that it could hold beside the other users of the card or instance.
  void add(const SamplePosition& now, double mib, std::optional<double> ceiling_mib);
  void end_job();

  double latest_mib() const { return latest_mib_; }
  // Whether a job was long enough to judge. A long time with next to no memory counts only if there was no job at all,
  // since waiting before or after a short job does not make that job any longer.
  bool was_judged() const { return held_a_job_ ? judged_a_job_ : judged_a_wait_; }

  // The leak that grew most among the jobs that have ended.
  const std::optional<Finding>& worst_leak() const { return worst_leak_; }

  // The leak of the job that runs now. Judging is slow, so the answer is cached. It is renewed when the job has become
  // a 32nd longer, and every minute for as long as the job leaks.
  const std::optional<Finding>& present_leak() const;

  std::optional<ProcessRef> process;

 private:
  std::optional<Finding> judge() const;

  Scope scope_;
  MemoryTrace trace_;
  Duration latest_time_{};
  double latest_mib_ = 0;
  std::optional<double> ceiling_mib_;
  bool held_a_job_ = false;
  bool judged_a_job_ = false;
  bool judged_a_wait_ = false;
  std::optional<Finding> worst_leak_;
  mutable std::optional<Finding> present_leak_;
  mutable std::uint64_t next_judgement_ = 0;  // the number of readings at which the cache expires
  mutable Duration judged_at_{};
};

// Keeps the leak that grew most.
void keep_worse(std::optional<Finding>& worst, const std::optional<Finding>& leak);

}  // namespace gpuvane
