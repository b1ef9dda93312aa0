#pragma once

#include "backends/drm/driver.h"

namespace gpuvane::amd {

// Adds sources for the clocks and the PCIe link. They read the pp_dpm_* files, which list the power levels and mark the
// current one with a star.
void add_level_sources(const drm::Context& context, Sources& sources);

}  // namespace gpuvane::amd
