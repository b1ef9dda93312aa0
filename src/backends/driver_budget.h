#pragma once

#include <array>
#include <mutex>

#include "base/time.h"

namespace gpuvane {

// The share of the time that an engine may spend in costly driver calls. A launcher gets more than a monitor, because
// a card stands idle while it waits for a turn.
inline constexpr double kMonitorDriverShare = 0.01;
inline constexpr double kLauncherDriverShare = 0.04;

// Rations the calls that hold a lock for which every job's allocations wait too, which on NVIDIA's driver are the lists
// of processes. One budget covers all the cards. Turns are given in the order in which they are asked for, so a card
// that always wants one cannot starve the others. Thread-safe.
class DriverBudget {
 public:
  explicit DriverBudget(double share) : share_(share) {}

  double share() const { return share_; }

  // Pays for one call, and returns the time from which it may be made. After a quiet spell that is `now`, for the first
  // few calls.
  SteadyTime take_turn(SteadyTime now);

  // Pays for a call that goes before those that wait, and returns true, unless too many have done so lately.
  bool take_urgent_turn(SteadyTime now);

  // Pays for a call that was made without a turn, which delays the next turns.
  void charge(SteadyTime now);

  // Tells the budget how long a call took.
  void measure(Duration took);

 private:
  SteadyTime pay(SteadyTime now);

  double share_;
  std::mutex mutex_;
  std::array<Duration, 8> recent_calls_{};  // zero where no call has been measured yet
  SteadyTime next_turn_;
};

}  // namespace gpuvane
