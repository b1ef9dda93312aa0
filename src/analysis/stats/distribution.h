#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace gpuvane {

struct Stats {
  std::uint64_t count = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  double p50 = 0;
  double p95 = 0;
};

// Statistics of any number of values in bounded memory. Count, mean and extremes are always exact. Percentiles
// interpolate as NumPy's do, and are exact up to kMostBins distinct values; past that, values are rounded to a grid,
// and the error stays below a thousandth of the range.
class Distribution {
 public:
  static constexpr std::size_t kMostBins = 2048;

  void add(double value) {
    waiting_[waiting_count_++] = value;
    if (waiting_count_ == waiting_.size()) count_waiting();
  }

  // All zero if there were no values.
  Stats stats() const;

 private:
  static constexpr std::size_t kMostWaiting = 32;

  struct Bin {
    double value = 0;
    std::uint64_t count = 0;  // 0 in an empty slot
  };

  void count_waiting();
  void count_new_value(double value);
  std::size_t find_slot(double value) const;
  void count_exactly(double value, std::uint64_t count);
  std::uint64_t& grid_count(double value) { return ring_[step_of(value) % kMostBins]; }
  void coarsen(double min, double max);
  std::int64_t step_of(double value) const;
  std::vector<Bin> bins() const;

  // Values are counted several at a time, which is twice as quick: see count_waiting().
  std::array<double, kMostWaiting> waiting_{};
  std::size_t waiting_count_ = 0;

  std::uint64_t count_ = 0;
  double sum_ = 0;
  double min_ = std::numeric_limits<double>::max();
  double max_ = std::numeric_limits<double>::lowest();

  // While values are counted exactly, they are in this hash table. Its open addressing is several times as quick as
  // std::unordered_map.
  std::vector<Bin> slots_ = std::vector<Bin>(4);
  std::size_t used_slots_ = 0;

  // After that there is a count for each step of the grid, in a ring that is large enough for the range of values.
  std::vector<std::uint64_t> ring_;
  double steps_per_unit_ = 0;
};

}  // namespace gpuvane
