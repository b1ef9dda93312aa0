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

// One class of engines. All counts are running totals of one client, but for `total_cycles`, which is the GPU's clock.
struct EngineCounters {
  std::optional<std::uint64_t> busy_ns;
  std::optional<std::uint64_t> cycles;
  std::optional<std::uint64_t> total_cycles;
  std::optional<std::uint64_t> max_hertz;
  std::uint64_t capacity = 1;
};

struct Fdinfo {
  std::string driver;  // empty if the file is no client's, or if the kernel is too old to say
  std::string pci;
  std::optional<std::uint64_t> client_id;
  std::map<std::string, EngineCounters, std::less<>> engines;
  std::vector<MemoryRegion> regions;
};

Fdinfo parse_fdinfo(std::string_view text);

// The field that an engine's load belongs in, if any does.
std::optional<Field> field_of_engine(std::string_view name);

}  // namespace gpuvane::drm
