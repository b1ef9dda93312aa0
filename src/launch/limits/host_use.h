#pragma once

// The CPU and memory that we may use, and how much of them is taken: the machine's, narrowed by our CPU affinity and
// by the limits of our control groups, version 1 or 2.

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "host/control_groups.h"

namespace gpuvane {

class HostUse {
 public:
  struct CpuReading {
    SteadyTime time;
    double busy_ticks = 0;  // of the CPUs that we may run on
    double all_ticks = 0;
    std::vector<double> group_seconds;  // CPU time used, for each control group that has a quota
  };

  // `root` stands in for "/". `cpus` are the numbers of those that we may run on.
  HostUse(std::string root, std::vector<int> cpus);

  CpuReading read_cpu(SteadyTime now) const;

  // Each returns the highest percentage among the machine and our control groups.
  std::optional<double> cpu_percent(const CpuReading& earlier, const CpuReading& later) const;
  std::optional<double> ram_percent() const;

  double cores() const;
  std::optional<double> ram_mib() const;

 private:
  std::string root_;
  std::vector<int> cpus_;
  ControlGroups groups_;
};

std::vector<int> allowed_cpus();

}  // namespace gpuvane
