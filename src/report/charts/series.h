#pragma once

// Readings over time, at a resolution that can be lowered without losing a spike or a dip.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "analysis/sample_position.h"

namespace gpuvane::charts {

// A time slot, which stands for some consecutive frames. Positions are seconds since the run's first frame, or samples
// in a log without times.
struct Slot {
  double first = 0;
  double last = 0;
  std::uint64_t samples = 1;
  std::optional<WallTime> time;  // of its first frame
  bool after_gap = false;

  double middle() const { return (first + last) / 2; }
};

// The result of coarsening: for each old time slot, the position of the new one that it has become part of.
using Grouping = std::vector<std::size_t>;

// The slots that all series of a run share. Only time with frames in it has slots, so a long gap costs nothing.
class TimeAxis {
 public:
  // Positions must not decrease.
  void add(double position, const SamplePosition& now);

  // Doubles the width of a slot until at most `most` are left. Each series must then be regrouped.
  Grouping coarsen(std::size_t most);

  const std::vector<Slot>& slots() const { return slots_; }
  double length() const { return slots_.empty() ? 0 : slots_.back().last; }

 private:
  bool share_a_slot(double earlier, double later) const;

  std::vector<Slot> slots_;
  double width_ = 0x1p-10;  // under the shortest interval; html/series.js starts from the same
};

// The known readings in one slot.
struct Bucket {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();
  double sum = 0;
  std::uint64_t count = 0;

  static Bucket of(double reading) { return {static_cast<float>(reading), static_cast<float>(reading), reading, 1}; }

  bool known() const { return count > 0; }
  double mean() const { return sum / static_cast<double>(count); }

  void merge(const Bucket& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    sum += other.sum;
    count += other.count;
  }
};

// A bucket for each slot. Those before the first reading and after the last take no memory.
class Series {
 public:
  // Slots must not decrease.
  void add(std::size_t slot, const Bucket& readings) {
    if (buckets_.empty()) first_slot_ = slot;
    if (slot - first_slot_ >= buckets_.size()) buckets_.resize(slot - first_slot_ + 1);
    buckets_.back().merge(readings);
  }

  void regroup(const Grouping& grouping);

  bool empty() const { return buckets_.empty(); }
  Bucket at(std::size_t slot) const;
  Bucket whole() const;

 private:
  std::size_t first_slot_ = 0;
  std::vector<Bucket> buckets_;
};

}  // namespace gpuvane::charts
