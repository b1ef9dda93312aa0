#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <ranges>
#include <string>
#include <variant>

#include "base/time.h"

namespace gpuvane::dcgm {

struct RunningProcess {
  int pid = 0;
  float utilization_percent = -1;  // negative if unknown; it fills what would be padding
  std::int64_t memory_bytes = 0;   // or a blank, which is explained below
};

using NoData = std::monostate;
// A pointer is half the size of a string, which keeps every sample small.
using Text = std::shared_ptr<const std::string>;

// A value of a DCGM field. As in DCGM, one that cannot be had is a "blank": a reserved value of the field's own type.
using Reading = std::variant<NoData, std::int64_t, double, Text, RunningProcess>;

inline constexpr std::int64_t kIntegerBlank = 0x7fff'ffff'ffff'fff0;
inline constexpr double kRealBlank = 0x1p47;

bool is_blank(const Reading& reading);

struct Sample {
  WallTime time;
  Reading reading;
};

// How much of a series to keep. Zero is no limit.
struct Retention {
  Duration age{};
  std::size_t samples = 0;
};

// One field of one entity, in the order of time.
class Series {
 public:
  const std::deque<Sample>& samples() const { return samples_; }

  // If a sample with the same time exists, the new one is moved on by a microsecond, so that all times differ.
  void insert(Sample sample);

  // Drops the samples that are beyond `retention`, but never the latest one.
  void prune(const Retention& retention, WallTime now);

  // The samples later than `after`, up to and including `until`.
  std::ranges::subrange<std::deque<Sample>::const_iterator> between(WallTime after, WallTime until) const;

 private:
  std::deque<Sample> samples_;
};

}  // namespace gpuvane::dcgm
