#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "backends/kernel/path.h"
#include "backends/sources.h"

namespace gpuvane::kernel {

// A performance monitoring unit (PMU): a group of perf's counters, as /sys/bus/event_source/devices describes it.
class Pmu {
 public:
  Pmu(const Platform& platform, std::string_view name);

  // Returns the names of the units that start with `prefix`.
  static std::vector<std::string> list(const Platform& platform, std::string_view prefix);

  const std::string& name() const { return name_; }

  // Opens a source of the event's running total, scaled to the event's own unit. `terms` gives further settings of the
  // event, as in "gt=1,engine_class=2".
  tl::expected<Sources::Read, Status> open(std::string_view event, std::string_view terms = "") const;

 private:
  std::optional<std::uint64_t> encode(std::string_view terms) const;

  std::string name_;
  Path folder_;
  decltype(Platform::open_counter) open_counter_;
};

}  // namespace gpuvane::kernel
