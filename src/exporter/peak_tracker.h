#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "model/frame.h"

namespace gpuvane::exporter {

// What a collection would miss of one GPU if it only looked at that moment.
struct IntervalEvents {
  std::optional<double> peak_mib;
  std::map<int, std::uint64_t> xid_counts;  // since the start
  std::optional<int> last_xid;
  std::optional<WallTime> last_xid_time;
};

// Follows the quick samples that are taken between collections. Thread-safe.
class PeakTracker {
 public:
  static constexpr FieldSet kFields{Field::memory_used_mib, Field::last_xid};

  explicit PeakTracker(Duration peak_window) : peak_window_(peak_window) {}

  void add(const Frame& frame);

  // Ends one stretch of the peak with this collection's sample, and starts the next.
  IntervalEvents collect(const DeviceSample& gpu, SteadyTime now);

 private:
  struct Peak {
    SteadyTime collected;
    double mib;
  };
  struct Track {
    IntervalEvents since_collection;
    std::deque<Peak> peaks;  // within the window, each lower than the one before
  };

  Duration peak_window_;
  std::mutex mutex_;
  std::map<int, Track> tracks_;
};

}  // namespace gpuvane::exporter
