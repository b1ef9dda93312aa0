#pragma once

// The keys of /proc/PID/fdinfo/FD that the kernel's drm-usage-stats.rst defines.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane::drm {

// The counters of one class of engines. `busy_ns` and `cycles` are running totals of one client's work, while
// `total_cycles` counts the GPU's own clock.
struct EngineCounters {
  std::optional<std::uint64_t> busy_ns;
  std::optional<std::uint64_t> cycles;
  std::optional<std::uint64_t> total_cycles;
  std::optional<std::uint64_t> max_hertz;
  std::uint64_t capacity = 1;  // the number of engines in the class
};

struct Fdinfo {
  std::string driver;  // empty if the descriptor is not a DRM client, or if the kernel is too old to say
  std::string pci;
  std::optional<std::uint64_t> client_id;
  std::map<std::string, EngineCounters, std::less<>> engines;
  std::vector<MemoryRegion> regions;
};

Fdinfo parse_fdinfo(std::string_view text);

// Returns the field for the load on the engine of this name, or nothing if the name is unknown.
std::optional<Field> field_of_engine(std::string_view name);

}  // namespace gpuvane::drm
