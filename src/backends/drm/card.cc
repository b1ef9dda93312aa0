#include "backends/drm/card.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane::drm {
namespace {

using kernel::Path;

// These drivers only run a display. Most of them could be recognised by having no render node, but a saved tree may not
// include the nodes, so they are also listed by name.
constexpr auto kDisplayOnlyDrivers = std::to_array<std::string_view>(
    {"ast", "mgag200", "hibmc-drm", "bochs", "bochs-drm", "cirrus", "cirrus-qemu", "qxl", "vboxvideo", "hyperv_drm",
     "simple-framebuffer", "simpledrm", "efi-framebuffer", "vesa-framebuffer", "evdi", "udl", "vkms", "vgem",
     "faux_driver"});

std::string location_in(std::string_view uevent) {
  for (const std::string_view key : {"PCI_SLOT_NAME", "OF_FULLNAME", "DRIVER"}) {
    if (const auto value = find_entry(uevent, key, '='); !value.empty()) return printable(value);
  }
  return "";
}

Card describe_card(const Path& folder) {
  Card card{.folder = folder, .device = folder / "device"};
  const std::string uevent = (card.device / "uevent").text();
  card.driver = printable(find_entry(uevent, "DRIVER", '='));
  card.pci = printable(find_entry(uevent, "PCI_SLOT_NAME", '='));
  card.compatible = printable(find_entry(uevent, "OF_COMPATIBLE_0", '='));
  card.location = location_in(uevent);
  const auto ids = split(find_entry(uevent, "PCI_ID", '='), ':');
  card.vendor_id = parse_integer<unsigned>(ids.front(), 16).value_or(0);
  card.device_id = parse_integer<unsigned>(ids.back(), 16).value_or(0);

  card.nodes.emplace_back(folder.name());
  const Path siblings = card.device / "drm";
  for (const Path& node : siblings.numbered("renderD")) card.nodes.emplace_back(node.name());
  // A card without a driver is skipped. An MI300's extra partitions look like that, and are found through KFD instead.
  card.does_work = !card.driver.empty() && std::ranges::count(kDisplayOnlyDrivers, card.driver) == 0 &&
                   (card.nodes.size() > 1 || card.is_accelerator() || !siblings.exists());
  return card;
}

// `cards` are in PCI order, in which a card comes before its virtual functions.
std::vector<Card> join_virtual_functions(std::vector<Card> cards) {
  std::vector<Card> joined;
  for (Card& card : cards) {
    const std::string parent = location_in((card.device / "physfn/uevent").text());
    const auto physical = parent.empty() ? joined.end() : std::ranges::find(joined, parent, &Card::pci);
    if (physical == joined.end()) {
      joined.push_back(std::move(card));
    } else {
      physical->virtual_functions.push_back(card.pci);
      std::ranges::copy(card.nodes, std::back_inserter(physical->virtual_nodes));
    }
  }
  return joined;
}

}  // namespace

std::vector<Card> list_cards(const Path& root) {
  std::vector<Card> cards;
  for (const std::string_view kind : {"drm", "accel"}) {
    for (const Path& folder : (root / "sys/class" / kind).numbered(kind == "drm" ? "card" : "accel")) {
      cards.push_back(describe_card(folder));
    }
  }
  std::ranges::stable_sort(cards, {}, [](const Card& card) { return std::pair(card.pci.empty(), card.pci); });
  return join_virtual_functions(std::move(cards));
}

bool is_present(const Card& card) { return location_in((card.device / "uevent").text()) == card.location; }

bool is_asleep(const Card& card) {
  const std::string status = (card.device / "power/runtime_status").text();
  return status == "suspended" || status == "suspending";
}

}  // namespace gpuvane::drm
