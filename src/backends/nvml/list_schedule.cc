#include "backends/nvml/list_schedule.h"

namespace gpuvane::nvml {

void ListSchedule::observe(std::optional<double> used_mib) {
  if (!used_mib || used_mib != used_mib_) is_outdated_ = true;
  used_mib_ = used_mib;
}

bool ListSchedule::take_turn(Listing listing, SteadyTime now) {
  if (!has_turn(listing, now)) return false;
  listed_ = now;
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
  if (!turn_) turn_ = budget_->take_turn(now);
  return now >= *turn_;
}

}  // namespace gpuvane::nvml
