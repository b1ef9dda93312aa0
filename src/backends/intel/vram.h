#pragma once

#include "backends/drm/driver.h"

namespace gpuvane::intel {

// Adds the sources of a discrete card's memory. sysfs does not report it, so it takes an ioctl on the render node.
void add_vram_sources(const drm::Context& context, Sources& sources);

}  // namespace gpuvane::intel
