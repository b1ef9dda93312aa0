#pragma once

#include <memory>
#include <optional>

#include "backends/backend.h"
#include "backends/driver_budget.h"

namespace gpuvane::nvml {

// A list is made at least this often, in case processes have traded memory without changing the card's total.
inline constexpr Duration kLongestListAge = 20s;
// This applies instead to a launcher that waits, which lists a card again in any case before it starts a job there.
inline constexpr Duration kLongestListAgeIfInUse = 10min;

// Decides when one card's processes are listed. A process cannot start, end or allocate without changing the card's
// memory in use, which takes microseconds to read. So a list is made when that has changed, and seldom otherwise.
class ListSchedule {
 public:
  explicit ListSchedule(std::shared_ptr<DriverBudget> budget) : budget_(std::move(budget)) {}

  // Takes the card's memory in use, or nothing if that is unknown and so may always have changed.
  void observe(std::optional<double> used_mib);

  // For a list that failed.
  void mark_outdated() { is_outdated_ = true; }

  // After a listed process has ended, any growth may be a new job.
  void note_ended_process() {
    is_outdated_ = true;
    listed_peak_mib_ = 0;
  }

  // Whether the last list may no longer be true.
  bool is_outdated() const { return is_outdated_; }

  // Returns whether to list the processes now. If so, the list counts as made.
  bool take_turn(Listing listing, SteadyTime now);

 private:
  bool has_turn(Listing listing, SteadyTime now);

  std::shared_ptr<DriverBudget> budget_;
  std::optional<double> used_mib_;
  double listed_peak_mib_ = 0;  // the most memory that was in use at any list
  bool is_outdated_ = true;
  std::optional<SteadyTime> listed_;
  std::optional<SteadyTime> turn_;
};

}  // namespace gpuvane::nvml
