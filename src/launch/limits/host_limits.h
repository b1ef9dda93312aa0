#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "launch/limits/host_use.h"
#include "launch/limits/user_use.h"
#include "launch/placement/request.h"

namespace gpuvane {

struct HostCheck {
  std::string subject;  // "host CPU", "alice's memory"
  std::optional<double> percent;
  double limit = 0;

  bool passes() const { return percent && *percent < limit; }
};

struct HostVerdict {
  std::vector<HostCheck> checks;
  // Set while CPU use has not yet been measured over a whole --cpu-window.
  std::optional<SteadyTime> measuring_until;

  bool is_refusal() const;
  bool is_open() const { return !measuring_until && !is_refusal(); }
};

// Checks --max-cpu, --max-ram and --share. It starts to measure CPU use when it is constructed.
class HostLimitChecker {
 public:
  HostLimitChecker(const HostLimits& limits, const std::string& root, SteadyTime now);

  // --share needs a costly pass over all processes. Set `with_share` only when nothing else keeps the job waiting.
  HostVerdict check(SteadyTime now, bool with_share);

 private:
  void check_share(SteadyTime now, HostVerdict& verdict);

  HostLimits limits_;
  std::string root_;
  unsigned uid_;
  std::string whose_;
  std::optional<HostUse> use_;  // none if no limit is set
  std::deque<HostUse::CpuReading> cpu_readings_;
  std::deque<UserReading> user_readings_;
  double proportional_mib_ = 0;
  SteadyTime proportional_due_;
};

}  // namespace gpuvane
