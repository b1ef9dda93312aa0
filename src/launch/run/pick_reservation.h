#pragma once

#include <map>
#include <optional>
#include <string>

#include "launch/run/admission.h"

namespace gpuvane {

// What `pick` has reserved on one slot. The job is not a descendant of `pick`, so its memory cannot be traced. Instead,
// any new memory of this user's on the slot is taken to be the job's, once the user's earlier picks have been credited
// with theirs.
class PickReservation {
 public:
  // `before` is the slot as it was when the reservation was made.
  PickReservation(const GpuSlot& before, std::optional<double> reserved_mib, unsigned uid, std::string user);

  void observe(const GpuSlot& now);

  bool is_fulfilled() const;
  std::optional<double> outstanding_mib() const;  // none for the whole card
  SlotKey slot() const { return slot_; }

 private:
  double arrived_mib() const;

  SlotKey slot_;
  std::optional<double> reserved_mib_;
  std::string user_;
  double small_mib_;
  double ahead_mib_ = 0;  // what this user's earlier picks still expect
  double unlisted_before_mib_;
  double unlisted_growth_mib_ = 0;
  double last_unlisted_growth_mib_ = 0;
  std::map<int, double> before_;  // by pid
  std::map<int, double> growth_;  // by pid, at its peak
};

// Keeps the reservation that `admission` has just made for `pick`. It shrinks the reservation as the job's memory shows
// up, and releases it and returns once all has, or after `longest`.
void keep_pick_reservation(Admission& admission, const Placement& placement, const LedgerHandle& handle,
                           Duration longest);

}  // namespace gpuvane
