#include "monitor/probe/probe_cards.h"

#include <algorithm>

#include "backends/visible_devices.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {

ProbeCards::ProbeCards(const std::vector<Device>& devices, const std::vector<int>& forbidden, const Frame& frame) {
  const auto is_nvidia = [](const Device& device) { return vendor_of(device).id == Vendor::nvidia; };
  const Vendor vendor = std::ranges::any_of(devices, is_nvidia) ? Vendor::nvidia : Vendor::amd;
  int known = 0;
  for (const Device& device : devices) {
    const auto closed = std::ranges::count_if(forbidden, [&](int index) { return index < device.index; });
    has_gaps_ |= device.index != closed + known++;
    if (vendor_of(device).id != vendor) continue;
    const auto watched = std::ranges::find(frame.gpus, device.index, &DeviceSample::index);
    cards_.push_back(watched != frame.gpus.end() ? *watched : DeviceSample{std::make_shared<const Device>(device)});
  }
}

std::optional<int> ProbeCards::find(int pid, const ProbedDevice& device, bool is_only_device) const {
  if (cards_.empty()) return std::nullopt;
  // ROCm spells a UUID in another way than the kernel does.
  if (!device.uuid.empty() && vendor_of(*cards_.front().device).id == Vendor::nvidia) return by_uuid(device.uuid);
  if (const auto card = by_masks(device)) return card;
  return is_only_device ? by_process(pid) : std::nullopt;
}

std::optional<int> ProbeCards::by_uuid(std::string_view uuid) const {
  // PyTorch leaves out the "GPU-" or "MIG-".
  const auto is_it = [&](const std::string& whole) { return lower_case(whole).ends_with(uuid); };
  for (const DeviceSample& card : cards_) {
    if (is_it(card.device->uuid) || std::ranges::any_of(card.instances, is_it, &Instance::uuid)) return card.index();
  }
  return std::nullopt;
}

std::optional<int> ProbeCards::by_masks(const ProbedDevice& device) const {
  const auto variable = [&](const char* name) {
    const auto found = device.variables.find(name);
    return found == device.variables.end() ? std::nullopt : std::optional(found->second);
  };
  const VisibleDevices visible = visible_devices(cards_, variable);
  const auto found = std::ranges::find_if(visible.devices, [&](const VisibleDevice& card) {
    return device.number >= card.number && device.number < card.number + card.count;
  });
  if (found == visible.devices.end()) return std::nullopt;
  const Device& first = *cards_.front().device;
  if (vendor_of(first).id != Vendor::nvidia || (visible.is_masked && !parse_integer<int>(found->token)))
    return found->gpu;

  // Unless it is told otherwise, CUDA numbers the fastest card first.
  const auto is_like_first = [&](const DeviceSample& card) { return card.device->name == first.name; };
  const bool is_in_order = variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" || std::ranges::all_of(cards_, is_like_first);
  return is_in_order && !has_gaps_ ? std::optional(found->gpu) : std::nullopt;
}

std::optional<int> ProbeCards::by_process(int pid) const {
  const auto lists_it = [&](const DeviceSample& card) {
    return std::ranges::count(card.processes, pid, &Process::pid) > 0;
  };
  if (std::ranges::count_if(cards_, lists_it) != 1) return std::nullopt;
  return std::ranges::find_if(cards_, lists_it)->index();
}

}  // namespace gpuvane
