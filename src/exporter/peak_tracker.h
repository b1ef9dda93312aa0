#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "model/frame.h"

namespace gpuvane::exporter {

// What happened on one GPU between collections, which a single sample would miss.
struct IntervalEvents {
  std::optional<double> peak_mib;
  std::map<int, std::uint64_t> xid_counts;  // by Xid code, since the exporter started
  std::optional<int> last_xid;
  std::optional<WallTime> last_xid_time;
};

// Keeps the peak memory and the Xid errors from the quick samples that are taken between collections. Thread-safe.
class PeakTracker {
 public:
  static constexpr FieldSet kFields{Field::memory_used_mib, Field::last_xid};

  explicit PeakTracker(Duration peak_window) : peak_window_(peak_window) {}

  void add(const Frame& frame);

  // Gives the events up to this collection, whose own sample counts too, and starts looking for the next peak.
  IntervalEvents collect(const DeviceSample& gpu, SteadyTime now);

 private:
  struct Peak {
    SteadyTime collected;
    double mib;
  };
  struct GpuPeaks {
    IntervalEvents since_collection;
    std::deque<Peak> peaks;  // the peaks still within the window, oldest first; each is lower than the one before
  };

  Duration peak_window_;
  std::mutex mutex_;
  std::map<int, GpuPeaks> tracks_;
};

}  // namespace gpuvane::exporter
