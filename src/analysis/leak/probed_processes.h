#pragma once

// The allocators that --probe reports on one card or instance.

#include <optional>
#include <vector>

#include "analysis/findings/detector.h"
#include "analysis/leak/allocator_watch.h"

namespace gpuvane {

class ProbedProcesses {
 public:
  struct Entry {
    ProcessRef process;
    Framework framework = Framework::pytorch;
    AllocatorWatch watch;
    SamplePosition last_read;
    bool is_running = true;
  };

  // Returns those that had to make room for newer ones.
  std::vector<Entry> add(const Observation& seen, const Scope& scope, std::string_view phase);

  const std::vector<Entry>& entries() const { return entries_; }

  // The allocator behind growth that the driver saw, or null. `pid` is empty if the driver names no process that is
  // known here, as in a container. Then it is one whose own memory grew as much.
  const Entry* find_behind(std::optional<int> pid, const Growth& growth) const;

  // Whether a leak within the pool of that process, or without a pid of any, would have shown.
  bool sees_into_pool(std::optional<int> pid) const;

 private:
  Entry* follow(const AllocatorReading& reading, std::vector<Entry>& dropped);

  std::vector<Entry> entries_;
};

}  // namespace gpuvane
