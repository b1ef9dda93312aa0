#pragma once

#include <string>
#include <vector>

#include "backends/kernel/path.h"

namespace gpuvane::drm {

// A device under /sys/class/drm or /sys/class/accel. Listing the cards reads no file that would wake a sleeping one.
struct Card {
  kernel::Path folder;  // "/sys/class/drm/card1"
  kernel::Path device;  // the "device" link in that folder
  std::string driver;
  std::string pci;  // empty for a part of a system on a chip
  unsigned vendor_id = 0;
  unsigned device_id = 0;
  std::string compatible;  // from the device tree: "rockchip,rk3588-mali"
  // The PCI address, or else the device-tree path or the driver's name. Unlike the card's number, it stays the same
  // after a reboot or a replug.
  std::string location;
  std::vector<std::string> nodes;  // "card1", "renderD128"
  bool does_work = true;           // false if the card only drives a display
  // With SR-IOV, the PCI addresses and the nodes of the card's virtual functions.
  std::vector<std::string> virtual_functions;
  std::vector<std::string> virtual_nodes;

  bool is_accelerator() const { return folder.name().starts_with("accel"); }
};

// Returns the cards in the order of their PCI addresses. A virtual function is a part of its card, unless it is
// all that this machine has of that card, as in a virtual machine.
std::vector<Card> list_cards(const kernel::Path& root);

// Says whether the card's folder still exists and still belongs to the same device.
bool is_present(const Card& card);

bool is_asleep(const Card& card);

}  // namespace gpuvane::drm
