#include "analysis/stats/unlisted_use.h"

#include <algorithm>
#include <utility>

#include "model/vendor.h"

namespace gpuvane {
namespace {

// Load without so much memory as a CUDA context has is more likely an error in the driver's figures for processes.
constexpr double kLeastContextMib = 256;
constexpr double kLeastUnlistedPercent = 30;
constexpr Duration kShortestUnlistedLoad = 1900ms;  // longer than the driver's windows, and at most two samples at 1 Hz

// The card's value less those of its processes, if all were measured.
std::optional<double> difference(const DeviceSample& sample, Field field) {
  if (sample.metrics[field].status() != Status::ok) return std::nullopt;
  double rest = sample.metrics.number(field).value_or(0);
  for (const Process& process : sample.processes) {
    if (process.metrics[field].status() != Status::ok) return std::nullopt;
    rest -= process.metrics.number(field).value_or(0);
  }
  return std::max(rest, 0.0);
}

}  // namespace

void UnlistedUse::add(const SamplePosition& now, const DeviceSample& sample) {
  if (const auto mib = difference(sample, Field::memory_used_mib)) {
    const double beyond_idle = std::max(*mib - vendor_of(*sample.device).idle_memory_mib, 0.0);
    lasting_difference_mib_ = std::min(beyond_idle, std::exchange(last_difference_mib_, beyond_idle));
  }
  const double percent = difference(sample, Field::utilization_percent).value_or(0);
  if (percent < kLeastUnlistedPercent || lasting_difference_mib_ < kLeastContextMib) {
    load_since_.reset();
  } else if (!load_since_) {
    load_since_ = now;
  }
  const bool has_memory = sample.process_status == Status::partial && lasting_difference_mib_ >= kLeastUnlistedMib;
  const bool has_load = load_since_ && Span{*load_since_, now}.nominal_duration() >= kShortestUnlistedLoad;
  memory_mib_ = has_memory || has_load ? lasting_difference_mib_ : 0;
  utilization_percent_ = has_memory || has_load ? percent : 0;
}

}  // namespace gpuvane
