#pragma once

#include <optional>
#include <string>

#include "engine/job/job_tree.h"
#include "host/control_groups.h"

namespace gpuvane {

// Reads what limits a job on the host, and how hard it presses against that.
class LimitMeter {
 public:
  explicit LimitMeter(const std::string& root) : root_(root), proc_(root) {}

  // Gives all of kJobFields but proportional_mib. Within a second of a reading, only the counters are read again.
  const Metrics& read(const JobTree::Members& members, SteadyTime now);

  // Gives oom_kills and host_oom_kills. It works after the job has ended too.
  Metrics read_oom_kills();

 private:
  // A count that goes on from where it was when the job moves to another group, whose own count is unrelated.
  class JoinedCounter {
   public:
    Value add(std::optional<double> reading);
    void change_source() { last_.reset(); }

   private:
    std::optional<double> last_;
    double total_ = 0;
  };

  void find_limits(const JobTree::Members& members);
  void read_memory();
  const CpuQuota* tightest_quota() const;

  std::string root_;
  ProcFs proc_;
  std::optional<ControlGroups> groups_;
  int groups_pid_ = 0;
  JoinedCounter throttled_;
  JoinedCounter oom_kills_;
  SteadyTime next_limits_;
  SteadyTime next_memory_;
  Metrics metrics_;
};

}  // namespace gpuvane
