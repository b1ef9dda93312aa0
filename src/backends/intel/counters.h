#pragma once

#include "backends/drm/driver.h"

namespace gpuvane::intel {

// Adds the sources that need permission to use perf: the exact load on the engines, their waits, interrupts, and for an
// integrated GPU its power and memory traffic. Without that permission, each source reports `no_permission`.
void add_perf_sources(drm::Context& context, Sources& sources);

inline constexpr std::string_view kAllowPerf = "sudo sysctl kernel.perf_event_paranoid=0";

}  // namespace gpuvane::intel
