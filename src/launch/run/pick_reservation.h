#pragma once

#include <map>
#include <optional>
#include <string>

#include "launch/placement/gpu_slot.h"

namespace gpuvane {

// The claim of `pick` on one card. The job is not its descendant, so it takes this user's new memory for the job's,
// after the earlier holds have had theirs.
class Hold {
 public:
  // `before` is the place as it was when the claim was made.
  Hold(const GpuSlot& before, std::optional<double> reserved_mib, unsigned uid, std::string user);

  void observe(const GpuSlot& now);

  bool is_fulfilled() const;
  std::optional<double> outstanding_mib() const;  // none for the whole card
  SlotKey place() const { return place_; }

 private:
  double arrived_mib() const;

  SlotKey place_;
  std::optional<double> reserved_mib_;
  std::string user_;
  double small_mib_;
  double ahead_mib_ = 0;
  double unlisted_before_mib_;
  double unlisted_growth_mib_ = 0;
  double last_unlisted_growth_mib_ = 0;
  std::map<int, double> before_;  // by pid
  std::map<int, double> growth_;  // by pid, at its peak
};

}  // namespace gpuvane
