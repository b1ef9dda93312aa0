#include "analysis/leak/preallocation.h"

#include <algorithm>

namespace gpuvane {
namespace {

// These are shares of the card. JAX takes the least, three quarters.
constexpr double kLeastPool = 0.72;
constexpr double kPoolDrift = 0.03;  // kernels, graphs and libraries take some more beside the pool

// vLLM loads and tries its model before it takes the rest of the card.
constexpr Duration kLongestTrial = 2min;

// If the job was there before the first sample, the step was not seen and the flat line is the only evidence.
constexpr std::uint64_t kFlatReadingsWithoutStep = 20;
constexpr Duration kFlatTimeWithoutStep = 1min;

}  // namespace

void Preallocation::add(const SamplePosition& now, double mib, double capacity_mib, bool computes) {
  if (ends_with(mib)) {
    *this = {};
    last_mib_ = mib;
  }
  const double rise = mib - last_mib_.value_or(0);
  const bool is_step = rise >= kLeastPoolStep * capacity_mib;
  const bool is_early = !first_work_ || now.nominal_elapsed() - *first_work_ <= kLongestTrial;
  // A sample can fall in the middle of the step.
  const bool ends_step = just_stepped_ && now.sample > 1 && rise > kPoolDrift * capacity_mib;
  if ((is_step || ends_step) && is_early && mib >= kLeastPool * capacity_mib) {
    pool_mib_ = mib;
    readings_needed_ = std::max<std::uint64_t>(2, working_readings_);
    saw_step_ = now.sample > 0;
    readings_at_pool_ = readings_below_ = 0;
  }
  if (pool_mib_ && mib > *pool_mib_ + kPoolDrift * capacity_mib) pool_mib_.reset();
  if (pool_mib_) ++(mib < *pool_mib_ - kPoolDrift * capacity_mib ? readings_below_ : readings_at_pool_);

  latest_time_ = now.nominal_elapsed();
  just_stepped_ = is_step;
  last_mib_ = mib;
  peak_mib_ = std::max(peak_mib_, mib);
  if (!computes) return;
  ++working_readings_;
  if (!first_work_) first_work_ = now.nominal_elapsed();
}

bool Preallocation::holds() const {
  if (!saw_step_ && readings_at_pool_ < kFlatReadingsWithoutStep && latest_time_ < kFlatTimeWithoutStep) return false;
  // A job that exits gives its pool back over a reading or more.
  return pool_mib_ && readings_at_pool_ >= readings_needed_ && readings_below_ <= 1 + readings_at_pool_ / 10;
}

}  // namespace gpuvane
