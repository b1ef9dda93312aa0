#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace gpuvane {

// The peak and the mean of whatever readings are known.
class Tally {
 public:
  void add(std::optional<double> reading) {
    if (!reading) return;
    peak_ = std::max(peak_.value_or(*reading), *reading);
    sum_ += *reading;
    ++count_;
  }

  std::uint64_t count() const { return count_; }
  std::optional<double> peak() const { return peak_; }
  std::optional<double> mean() const {
    return peak_ ? std::optional(sum_ / static_cast<double>(count_)) : std::nullopt;
  }

 private:
  std::optional<double> peak_;
  double sum_ = 0;
  std::uint64_t count_ = 0;
};

struct Usage {
  Tally memory_mib;
  Tally utilization_percent;
};

}  // namespace gpuvane
