#pragma once

// What a driver adds to the handling that all DRM devices share.

#include <memory>
#include <string>

#include "backends/drm/card.h"
#include "backends/drm/client_meter.h"
#include "backends/sources.h"

namespace gpuvane::drm {

// A card with no more load than this is idle. Our own reads keep an Intel GPU awake for a little of the time.
inline constexpr double kIdlePercent = 2;

// What a driver is given to set up its sources. The card is awake at that time.
struct Context {
  const Platform& platform;
  kernel::Path root;
  const Card& card;
  bool is_integrated;
  std::shared_ptr<ClientMeter> clients;
  bool keeps_awake = false;  // set by a driver whose sources stop the card from sleeping for as long as they exist
};

struct Driver {
  // Adds to the description of a device. It must not read any sensor, because the card may be asleep.
  void (*identify)(const kernel::Path& root, const Card& card, Device& device);
  bool (*is_integrated)(const Card& card);
  // Adds the driver's sources. The processes are read from fdinfo unless this calls Sources::set_processes().
  void (*add_sources)(Context& context, Sources& sources);
};

// Serves any driver that follows the kernel's conventions and has no code of its own here.
extern const Driver generic_driver;

}  // namespace gpuvane::drm
