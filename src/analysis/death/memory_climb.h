#pragma once

#include <deque>
#include <optional>

#include "base/time.h"

namespace gpuvane {

// Keeps the last readings of one card's or instance's memory, to tell a climb to the limit from memory that was taken
// in advance and then lay flat.
class MemoryClimb {
 public:
  struct Climb {
    double from_mib = 0;
    double to_mib = 0;
    Duration length{};
  };

  void add(Duration time, double used_mib, double capacity_mib);

  // The climb that had just reached the limit at the time `end`, or was about to between two samples.
  std::optional<Climb> climb_to_limit(Duration end) const;

  // The most that was in use in the last seconds before `end`.
  double peak_mib(Duration end) const;
  double capacity_mib() const { return capacity_mib_; }

 private:
  struct Reading {
    Duration time;
    double mib;
  };

  Duration earliest_recent(Duration end) const;

  std::deque<Reading> readings_;
  Duration next_entry_{};
  double capacity_mib_ = 0;
};

}  // namespace gpuvane
