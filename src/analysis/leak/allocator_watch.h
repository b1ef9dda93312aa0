#pragma once

// Follows what --probe reports of one process on one card. Live tensors are judged like any holder of memory, both
// together and line by line, since a line's growth is plain even where the tensors of each step drown it in the sum.

#include <optional>
#include <vector>

#include "analysis/findings/finding.h"
#include "analysis/leak/leak_watch.h"
#include "analysis/leak/preallocation.h"
#include "analysis/leak/trend.h"

namespace gpuvane {

// Where in a process a leak is.
struct LeakSource {
  LeakLayer layer = LeakLayer::tensors;
  std::vector<HeldLine> lines;  // those whose tensors grew, the fastest first
  // How fast each layer grew during the leak, where that is known.
  std::optional<double> allocated_mib_per_s;
  std::optional<double> reserved_mib_per_s;
  std::optional<double> fragmented_mib_per_s;
};

class AllocatorWatch {
 public:
  // What a sample of the card adds to a reading.
  struct Surroundings {
    std::optional<double> free_mib;  // on the card; empty if that is no limit for this process
    std::optional<double> usable_mib;
    bool computes = true;
    std::string_view phase;
  };

  void add(const SamplePosition& now, const AllocatorReading& reading, const Surroundings& card);

  // A leak of live tensors. The first is cached as in LeakWatch, and the second takes every reading into account.
  std::optional<Leak> present_leak() const;
  std::optional<Leak> final_leak() const;

  bool was_judged() const;
  // Whether a leak within a pool that the driver sees would have shown here. It would not if the pool is one tensor.
  bool sees_into_pool() const { return was_judged() && !pool_.holds(); }

  // Whether the allocator took at least half of that growth from the driver.
  bool explains(const Growth& growth) const;

  // For growth that the driver saw in this process. Gives nothing if the readings cannot tell.
  std::optional<LeakSource> find_source(const Growth& growth) const;
  // For a leak of live tensors.
  LeakSource find_lines(const Growth& growth) const;

 private:
  struct Line {
    LineMemory held;                 // as last listed, unless that was a brief fall, as when the job exits
    double mib = 0;                  // as last listed
    std::uint64_t low_listings = 0;  // in a row, far below `held`
    LeakWatch watch{MemoryPlace::allocator};
  };

  struct Moment {
    SamplePosition position;
    bool computes = true;
  };

  struct GrowingLines {
    std::vector<HeldLine> lines;
    double explained_share = 0;  // of the growth, by these and by lines that have levelled off since
  };

  using Judge = std::optional<Leak> (*)(const LeakWatch& watch);

  void take_listing(const SamplePosition& now, const std::vector<LineMemory>& listed);
  void follow(const LineMemory& listed);
  std::optional<Leak> find_leak(Judge judge) const;
  bool lasts_long_enough(const Growth& growth) const;
  bool is_confirmed(const Growth& of_line) const;
  Leak with_rate_of_lines(Leak of_all) const;
  Leak widen_to_all_lines(Leak of_line) const;
  const GrowingLines& growing_lines(const Growth& growth) const;
  GrowingLines find_growing_lines(const Growth& growth) const;

  LeakWatch allocated_{MemoryPlace::allocator};
  MemoryTrace reserved_;
  MemoryTrace fragmented_;
  MemoryTrace listings_;  // only their times matter
  Preallocation pool_;
  std::optional<double> ceiling_mib_;
  std::vector<Line> lines_;
  std::vector<Moment> unlisted_;  // the readings since the last listing
  SamplePosition listed_at_;

  // A leak is asked about at every sample, but judged anew only now and then.
  mutable std::optional<std::pair<std::uint64_t, std::uint64_t>> cached_growth_;  // its first and last sample
  mutable GrowingLines cached_lines_;
};

}  // namespace gpuvane
