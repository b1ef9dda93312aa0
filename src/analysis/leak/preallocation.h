#pragma once

#include <cstdint>
#include <optional>

#include "analysis/sample_position.h"

namespace gpuvane {

// A pool is taken in a step of at least this share of the card.
inline constexpr double kLeastPoolStep = 0.2;

// Tells whether a job took most of its card in one step before it had done much work, and has held that level since.
// vLLM, JAX and TensorFlow do so. How much of that pool is really in use cannot be seen from outside.
class Preallocation {
 public:
  // Whether this reading is the end of the job. Ask before adding it, as that starts afresh.
  bool ends_with(double mib) const { return mib < peak_mib_ / 2; }

  void add(const SamplePosition& now, double mib, double capacity_mib, bool computes);

  bool holds() const;

 private:
  std::optional<double> last_mib_;
  Duration latest_time_{};
  double peak_mib_ = 0;
  std::optional<Duration> first_work_;
  std::uint64_t working_readings_ = 0;

  std::optional<double> pool_mib_;
  bool saw_step_ = false;
  bool just_stepped_ = false;
  std::uint64_t readings_needed_ = 0;
  std::uint64_t readings_at_pool_ = 0;
  std::uint64_t readings_below_ = 0;
};

}  // namespace gpuvane
