#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "analysis/sample_position.h"

namespace gpuvane {

// A summary of some consecutive readings, in MiB. It uses floats and no SamplePosition, which nearly halves its size.
struct Slice {
  std::uint64_t sample = 0;  // this and the times are of the first reading
  Duration elapsed{};        // nominal, in a log without times
  WallTime time;
  float low = 0;
  float mean = 0;
  float high = 0;
};

// The history of a job's memory use, in bounded space. Whenever it is full, its slices are merged in pairs.
class MemoryTrace {
 public:
  static constexpr std::size_t kMostSlices = 256;

  void add(const SamplePosition& now, double mib);
  void clear();

  // Whether this reading cannot be of the same job: it is far above a quiet card, or far below the job's floor.
  bool is_of_another_job(double mib) const;

  // These leave out the newest readings, which do not fill a slice yet.
  std::span<const Slice> slices() const { return slices_; }
  std::uint64_t readings_per_slice() const { return readings_per_slice_; }
  std::uint64_t readings() const { return slices_.size() * readings_per_slice_ + open_readings_; }

  double peak_mib() const { return peak_mib_; }
  Span since(const Slice& slice) const;

 private:
  void close_slice();

  std::vector<Slice> slices_;
  std::uint64_t readings_per_slice_ = 1;
  Slice open_;
  std::uint64_t open_readings_ = 0;
  double open_sum_ = 0;
  SamplePosition last_;
  double last_mib_ = 0;
  double lowest_mib_ = std::numeric_limits<double>::max();
  double peak_mib_ = 0;
};

}  // namespace gpuvane
