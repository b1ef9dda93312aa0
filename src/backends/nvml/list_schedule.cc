#include "backends/nvml/list_schedule.h"

#include <algorithm>

namespace gpuvane::nvml {

void ListSchedule::observe(std::optional<double> used_mib) {
  if (!used_mib || used_mib != used_mib_) is_outdated_ = true;
  used_mib_ = used_mib;
}

bool ListSchedule::take_turn(Listing listing, SteadyTime now) {
  if (!has_turn(listing, now)) return false;
  listed_ = now;
  listed_peak_mib_ = std::max(listed_peak_mib_, used_mib_.value_or(0));
  turn_.reset();
  is_outdated_ = false;
  return true;
}

bool ListSchedule::has_turn(Listing listing, SteadyTime now) {
  if (listing == Listing::never) return false;
  if (!listed_) return true;  // the first list is free, so that it does not delay the list of a job that starts next
  if (listing == Listing::now) {
    if (!turn_) budget_->charge(now);
    return true;
  }
  const Duration longest_age = listing == Listing::if_in_use ? kLongestListAgeIfInUse : kLongestListAge;
  if (!is_outdated_ && now - *listed_ < longest_age) return false;
  // A new peak may be a short job, which would be gone by the time of an ordinary turn.
  const bool has_turn_now = turn_ && now >= *turn_;
  if (!has_turn_now && is_new_peak(used_mib_.value_or(0), listed_peak_mib_) && budget_->take_urgent_turn(now))
    return true;
  if (!turn_) turn_ = budget_->take_turn(now);
  return now >= *turn_;
}

}  // namespace gpuvane::nvml
