#include "backends/visible_devices.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

using Gpus = std::span<const DeviceSample>;
using Devices = std::vector<VisibleDevice>;

constexpr const char* kHipMask = "HIP_VISIBLE_DEVICES";
constexpr const char* kLevelZeroPciOrder = "ZE_ENABLE_PCI_ID_DEVICE_ORDER";
constexpr const char* kLevelZeroHierarchy = "ZE_FLAT_DEVICE_HIERARCHY";

std::string join_tokens(std::span<const VisibleDevice> devices) {
  return fmt::to_string(fmt::join(devices | std::views::transform(&VisibleDevice::token), ","));
}

// Joins the partitions or tiles of each card into one entry, because a job is given whole cards.
Devices join_parts(const Devices& parts) {
  Devices cards;
  for (const VisibleDevice& part : parts) {
    const auto card = std::ranges::find(cards, part.gpu, &VisibleDevice::gpu);
    if (card == cards.end()) {
      cards.push_back(part);
    } else {
      card->token += ',' + part.token;
      card->count += part.count;
    }
  }
  return cards;
}

// Returns every card or partition that the runtime can open.
Devices unmasked(Gpus gpus) {
  Devices all;
  for (const DeviceSample& gpu : gpus) {
    const RuntimeIdentity& runtime = gpu.device->runtime;
    if (runtime.is_withheld) continue;
    const auto position = static_cast<int>(all.size());
    for (const int number : runtime.numbers.empty() ? std::vector{position} : runtime.numbers)
      all.push_back({gpu.index(), runtime.takes_uuid ? gpu.device->uuid : std::to_string(number), number});
  }
  return all;
}

// Applies a mask that lists devices in the order in which the program is to see them, and ends at its first bad entry.
Devices filtered(const Devices& all, std::string_view mask) {
  Devices left;
  for (const std::string_view item : split(mask, ',')) {
    const std::string_view entry = trim(item);
    const auto number = parse_integer<int>(entry);
    const auto named = std::ranges::find_if(
        all, [&](const VisibleDevice& device) { return number ? device.number == number : device.token == entry; });
    if (named == all.end()) break;
    left.push_back({named->gpu, named->token, static_cast<int>(left.size())});
  }
  return left;
}

bool cuda_entry_names(std::string_view entry, const DeviceSample& gpu) {
  // Before R470 an instance was "MIG-GPU-<the GPU's UUID>/<GPU instance>/<compute instance>".
  if (entry.starts_with("MIG-GPU-")) entry = entry.substr(4, entry.find('/') - 4);
  if (entry.starts_with("GPU-")) return gpu.device->uuid.starts_with(entry);
  return entry.starts_with("MIG-") &&
         std::ranges::any_of(gpu.instances, [&](const Instance& instance) { return instance.uuid.starts_with(entry); });
}

VisibleDevices cuda_devices(Gpus gpus, const std::optional<std::string>& mask, const Variables& variables) {
  VisibleDevices visible{.numbering = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}, .is_masked = mask.has_value()};
  if (!mask) {
    visible.devices = unmasked(gpus);
    return visible;
  }
  const auto is_like_first = [&](const DeviceSample& gpu) { return gpu.device->name == gpus.front().device->name; };
  const bool is_in_our_order =
      variables("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" || std::ranges::all_of(gpus, is_like_first);
  for (const std::string_view item : split(*mask, ',')) {
    const std::string_view entry = trim(item);
    // A number is a position in `gpus` and not an index, because CUDA too counts only the cards that it can open.
    const auto position = parse_integer<std::size_t>(entry);
    const auto gpu = position ? gpus.begin() + static_cast<std::ptrdiff_t>(std::min(*position, gpus.size()))
                              : std::ranges::find_if(gpus, std::bind_front(cuda_entry_names, entry));
    if (gpu == gpus.end()) break;  // CUDA ignores everything from the first entry that it does not know
    visible.devices.push_back({gpu->index(), std::string(entry), static_cast<int>(visible.devices.size())});
    if (position && !is_in_our_order) visible.is_certain = false;
  }
  return visible;
}

VisibleDevices rocm_devices(Gpus gpus, const std::optional<std::string>& mask, const Variables& variables) {
  Devices devices = mask ? filtered(unmasked(gpus), *mask) : unmasked(gpus);
  // HIP's mask selects among the cards that ROCr's mask has left. HIP falls back on CUDA's variable, but Slurm sets
  // that to the same cards as ROCr's, so it counts only when ROCr's is not set.
  auto second = variables(kHipMask);
  if (!second && !mask) second = variables(info(Vendor::nvidia).mask_variable);
  if (second) devices = filtered(devices, *second);
  return {.devices = join_parts(devices), .is_masked = mask || second};
}

// One device as Level Zero counts them, before any mask: a PCI function of a card, or one of its tiles.
struct LevelZeroDevice {
  const Device* card;
  int function;
  int number;  // in PCI order
};

std::vector<LevelZeroDevice> count_level_zero_devices(Gpus gpus, bool counts_tiles) {
  std::vector<LevelZeroDevice> all;
  for (const DeviceSample& gpu : gpus) {
    const RuntimeIdentity& runtime = gpu.device->runtime;
    const int per_function = counts_tiles ? runtime.tiles : 1;
    for (int part = 0; !runtime.is_withheld && part < runtime.functions * per_function; ++part)
      all.push_back({gpu.device.get(), part / per_function, static_cast<int>(all.size())});
  }
  return all;
}

// Level Zero treats its mask as a set: it skips a bad entry, and keeps its own order. An entry such as "1.0" is tile 0
// of card 1.
Devices apply_level_zero_mask(std::vector<LevelZeroDevice> all, std::string_view mask, bool is_in_pci_order) {
  if (!is_in_pci_order)
    std::ranges::stable_sort(all, {}, [](const LevelZeroDevice& device) { return device.card->is_integrated; });
  std::set<std::tuple<int, std::string_view, int>> named;  // the number in PCI order, the tile, and gpuvane's index
  for (const std::string_view item : split(mask, ',')) {
    const std::string_view entry = trim(item);
    const std::size_t dot = std::min(entry.find('.'), entry.size());
    const std::size_t position = parse_integer<std::size_t>(entry.substr(0, dot)).value_or(all.size());
    if (position < all.size()) named.emplace(all[position].number, entry.substr(dot), all[position].card->index);
  }
  Devices parts;
  int seen = 0;
  std::optional<int> previous;
  for (const auto& [number, tile, gpu] : named) {
    const int count = std::exchange(previous, number) == number ? 0 : 1;  // two tiles of one card make one device
    parts.push_back({gpu, fmt::format("{}{}", number, tile), seen, count});
    seen += count;
  }
  return parts;
}

VisibleDevices level_zero_devices(Gpus gpus, std::optional<std::string> mask, const Variables& variables) {
  if (mask == "" || mask == "default") mask.reset();
  // Where cards have tiles, Level Zero by default shows each tile as a device, and an inherited mask counts those. With
  // nothing inherited, a job is shown one device for each card.
  const bool has_tiles = std::ranges::any_of(gpus, [](const DeviceSample& g) { return g.device->runtime.tiles > 1; });
  std::string hierarchy = variables(kLevelZeroHierarchy).value_or("");
  if (hierarchy != "FLAT" && hierarchy != "COMBINED" && hierarchy != "COMPOSITE")
    hierarchy = has_tiles && mask && mask->find('.') == std::string::npos ? "FLAT" : "COMPOSITE";
  const auto all = count_level_zero_devices(gpus, hierarchy != "COMPOSITE");

  VisibleDevices visible{.numbering = {{kLevelZeroPciOrder, "1"}, {kLevelZeroHierarchy, hierarchy}},
                         .is_masked = mask.has_value()};
  Devices parts;
  if (mask) {
    parts = apply_level_zero_mask(all, *mask, variables(kLevelZeroPciOrder) == "1");
    // The inherited mask could mean other cards in PCI order, so it is written again.
    visible.numbering[info(Vendor::intel).mask_variable] = join_tokens(parts);
  } else {
    for (const auto& [card, function, number] : all) {
      if (function == 0) parts.push_back({card->index, std::to_string(number), number});
    }
  }
  visible.devices = join_parts(parts);
  return visible;
}

}  // namespace

std::optional<std::string> inherited_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

VisibleDevices visible_devices(Gpus gpus, const Variables& variables) {
  const VendorInfo& vendor = vendor_of(*gpus.front().device);
  const auto mask = vendor.mask_variable != nullptr ? variables(vendor.mask_variable) : std::nullopt;
  switch (vendor.id) {
    case Vendor::nvidia:
      return cuda_devices(gpus, mask, variables);
    case Vendor::amd:
      return rocm_devices(gpus, mask, variables);
    case Vendor::intel:
      return level_zero_devices(gpus, mask, variables);
    case Vendor::huawei:
    case Vendor::other:
      break;
  }
  return {.devices = mask ? filtered(unmasked(gpus), *mask) : unmasked(gpus), .is_masked = mask.has_value()};
}

EnvironmentChanges mask_for(const VendorInfo& vendor, std::span<const VisibleDevice> chosen) {
  EnvironmentChanges changes{{vendor.mask_variable, join_tokens(chosen)}};
  if (vendor.id != Vendor::amd) return changes;
  // These would filter the cards again. HIP's own is set to keep them all, because Ray refuses ROCr's mask without it.
  changes[info(Vendor::nvidia).mask_variable].reset();
  changes["GPU_DEVICE_ORDINAL"].reset();
  int count = 0;
  for (const VisibleDevice& device : chosen) count += device.count;
  changes[kHipMask] = fmt::to_string(fmt::join(std::views::iota(0, count), ","));
  return changes;
}

}  // namespace gpuvane
