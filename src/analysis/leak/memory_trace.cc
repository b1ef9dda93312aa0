#include "analysis/leak/memory_trace.h"

#include <algorithm>

#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

// Two readings belong to different jobs only if one is this many times the other.
constexpr double kJobRatio = 3;

bool is_far_above(double high_mib, double low_mib) {
  return high_mib >= kJobRatio * low_mib && high_mib >= low_mib + kEmptyCardMib;
}

}  // namespace

void MemoryTrace::add(const SamplePosition& now, double mib) {
  const auto reading = static_cast<float>(mib);
  if (open_readings_ == 0) {
    open_ = {now.sample, now.nominal_elapsed(), now.time.value_or(WallTime()), reading, reading, reading};
  }
  open_.low = std::min(open_.low, reading);
  open_.high = std::max(open_.high, reading);
  open_sum_ += mib;
  if (++open_readings_ == readings_per_slice_) close_slice();
  last_ = now;
  last_mib_ = mib;
  lowest_mib_ = std::min(lowest_mib_, mib);
  peak_mib_ = std::max(peak_mib_, mib);
}

void MemoryTrace::clear() { *this = {}; }

bool MemoryTrace::is_of_another_job(double mib) const {
  if (slices_.empty()) return false;
  if (is_far_above(mib, peak_mib_)) return peak_mib_ - lowest_mib_ < kEmptyCardMib;
  if (mib > 0.9 * last_mib_ || !is_far_above(peak_mib_, mib)) return false;

  // A sawtooth only comes back to the job's floor, while a job that ends falls far below it. The floor is taken without
  // the wait before the job, and without a tenth at each end for starting and stopping.
  const auto first = std::ranges::find_if(slices_, [&](const Slice& slice) { return slice.high > 1.25 * mib + 1; });
  const auto margin = (slices_.end() - first) / 10;
  return first != slices_.end() && std::all_of(first + margin, slices_.end() - margin,
                                               [&](const Slice& slice) { return is_far_above(slice.low, mib); });
}

Span MemoryTrace::since(const Slice& slice) const {
  SamplePosition start{.sample = slice.sample};
  if (last_.elapsed) start.elapsed = slice.elapsed;
  if (last_.time && slice.time != WallTime()) start.time = slice.time;
  return {start, last_};
}

void MemoryTrace::close_slice() {
  open_.mean = static_cast<float>(open_sum_ / static_cast<double>(open_readings_));
  slices_.push_back(open_);
  open_readings_ = 0;
  open_sum_ = 0;
  if (slices_.size() < kMostSlices) return;

  for (std::size_t i = 0; i < kMostSlices / 2; ++i) {
    Slice merged = slices_[2 * i];
    const Slice& next = slices_[2 * i + 1];
    merged.low = std::min(merged.low, next.low);
    merged.mean = (merged.mean + next.mean) / 2;
    merged.high = std::max(merged.high, next.high);
    slices_[i] = merged;
  }
  slices_.resize(kMostSlices / 2);
  readings_per_slice_ *= 2;
}

}  // namespace gpuvane
