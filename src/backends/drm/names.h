#pragma once

#include <string>

#include "backends/drm/card.h"

namespace gpuvane::drm {

// Returns a name such as "amd", "intel", "qualcomm", "arm" or "intel-npu", or "" if the vendor is unknown.
std::string vendor_of(const Card& card);

// Looks up the product's name in the machine's lists of PCI ids. Failing that, makes a name from the vendor and the
// ids.
std::string name_of(const Card& card, const kernel::Path& root);

}  // namespace gpuvane::drm
