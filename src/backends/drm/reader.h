#pragma once

#include <memory>

#include "backends/drm/driver.h"

namespace gpuvane::drm {

// Makes a reader that does not wake a sleeping card, lets an idle card fall asleep, and finds a card again after it has
// been unplugged and plugged back in.
std::unique_ptr<DeviceReader> make_card_reader(const Platform& platform, Card card, const Driver& driver,
                                               std::shared_ptr<HandleScanner> scanner);

}  // namespace gpuvane::drm
