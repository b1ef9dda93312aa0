#include "exporter/peak_tracker.h"

#include <algorithm>
#include <utility>

namespace gpuvane::exporter {

void PeakTracker::add(const Frame& frame) {
  const std::lock_guard lock(mutex_);
  for (const DeviceSample& gpu : frame.gpus) {
    IntervalEvents& seen = tracks_[gpu.index()].since_collection;
    seen.peak_mib = std::max(seen.peak_mib, gpu.metrics.number(Field::memory_used_mib));
    for (const int xid : gpu.xids) {
      ++seen.xid_counts[xid];
      seen.last_xid = xid;
      seen.last_xid_time = frame.time;
    }
  }
}

IntervalEvents PeakTracker::collect(const DeviceSample& gpu, SteadyTime now) {
  const std::lock_guard lock(mutex_);
  auto& [seen, peaks] = tracks_[gpu.index()];
  while (!peaks.empty() && peaks.front().collected + peak_window_ <= now) peaks.pop_front();
  const auto mib = std::max(std::exchange(seen.peak_mib, std::nullopt), gpu.metrics.number(Field::memory_used_mib));
  if (mib) {
    while (!peaks.empty() && peaks.back().mib <= *mib) peaks.pop_back();
    peaks.push_back({now, *mib});
  }
  IntervalEvents events = seen;
  if (!peaks.empty()) events.peak_mib = peaks.front().mib;
  return events;
}

}  // namespace gpuvane::exporter
