#include "backends/driver_budget.h"

#include <algorithm>

namespace gpuvane {
namespace {

// Unused budget is saved up for this long, and calls without a turn delay the turns by no more than this.
constexpr Duration kLongestBalance = 5s;
// Urgent calls may run this far ahead of the budget.
constexpr Duration kLongestDebt = 10s;

}  // namespace

SteadyTime DriverBudget::take_turn(SteadyTime now) {
  const std::lock_guard lock(mutex_);
  return pay(now);
}

bool DriverBudget::take_urgent_turn(SteadyTime now) {
  const std::lock_guard lock(mutex_);
  if (next_turn_ >= now + kLongestDebt) return false;
  pay(now);
  return true;
}

void DriverBudget::charge(SteadyTime now) {
  const std::lock_guard lock(mutex_);
  if (next_turn_ < now + kLongestBalance) pay(now);
}

void DriverBudget::measure(Duration took) {
  const std::lock_guard lock(mutex_);
  if (recent_calls_.back() == 0s) recent_calls_.fill(took);
  std::shift_left(recent_calls_.begin(), recent_calls_.end(), 1);
  recent_calls_.back() = took;
}

SteadyTime DriverBudget::pay(SteadyTime now) {
  // The quickest recent call is taken as the cost, because any one call may have waited for the lock or for a core.
  const double cost_s = to_seconds(std::ranges::min(recent_calls_));
  const SteadyTime turn = std::max(next_turn_, now - kLongestBalance);
  next_turn_ = turn + from_seconds(cost_s / share_);
  return std::max(turn, now);
}

}  // namespace gpuvane
