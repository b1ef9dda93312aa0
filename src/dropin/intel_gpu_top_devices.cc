#include "dropin/intel_gpu_top_devices.h"

#include <algorithm>

#include "backends/kernel/path.h"
#include "base/text.h"
#include "base/units.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// A virtual function stands for its card.
bool has_address(const IntelGpu& gpu, std::string_view address) {
  return address == gpu.device.pci || std::ranges::count(gpu.card.virtual_functions, address) > 0;
}

// One term of a PCI filter. Ids are hexadecimal, with or without "0x". An unknown key matches no GPU.
bool matches_pci_term(const IntelGpu& gpu, std::string_view key, std::string_view value) {
  const auto id = parse_integer<unsigned>(value.substr(value.starts_with("0x") ? 2 : 0), 16);
  if (key == "vendor") return value == info(Vendor::intel).name || id == gpu.card.vendor_id;
  if (key == "device")
    return value == (gpu.device.is_integrated ? "integrated" : "discrete") || id == gpu.card.device_id;
  if (key == "pf" || key == "vf") return id == 0 || (key == "vf" && id && *id <= gpu.card.virtual_functions.size());
  return key == "slot" && has_address(gpu, value);
}

// Takes a filter such as "vendor=8086,device=56a5,card=1". `card` is a position among the GPUs that match the other
// terms, and the GPU at that position is left at the front.
void apply_pci_filter(std::vector<IntelGpu>& gpus, std::string_view filter) {
  std::size_t position = 0;
  for (const std::string_view term : split(filter, ',')) {
    const auto sides = split(term, '=');
    const std::string value = lower_case(sides.back());
    if (sides.front() == "card") {
      position = parse_integer<std::size_t>(value).value_or(gpus.size());
    } else if (!term.empty()) {
      std::erase_if(gpus, [&](const IntelGpu& gpu) { return !matches_pci_term(gpu, sides.front(), value); });
    }
  }
  gpus.erase(gpus.begin(), gpus.begin() + std::min(position, gpus.size()));
}

// The filters "drm:/dev/dri/card1" and "sys:/sys/devices/pci0000:00/0000:00:02.0" are paths, whose last part is the
// GPU's node, its address, or its link in /dev/dri/by-path. gpuvane's own index is accepted too.
bool is_named_by(const IntelGpu& gpu, std::string_view filter) {
  const std::string_view last = filter.substr(filter.rfind('/') + 1);
  return has_address(gpu, last) || last.starts_with(fmt::format("pci-{}-", gpu.device.pci)) ||
         std::ranges::count(gpu.card.nodes, last) > 0 || std::ranges::count(gpu.card.virtual_nodes, last) > 0 ||
         filter == std::to_string(gpu.device.index);
}

}  // namespace

std::vector<IntelGpu> find_intel_gpus(const Platform& platform, std::span<const Device> devices) {
  std::vector<IntelGpu> gpus;
  for (const drm::Card& card : drm::list_cards(kernel::Path(platform))) {
    for (const Device& device : devices) {
      if (vendor_of(device).id == Vendor::intel && device.pci == card.pci) gpus.push_back({device, card});
    }
  }
  return gpus;
}

Result<int> choose_intel_gpu(std::vector<IntelGpu> gpus, const std::optional<std::string>& filter) {
  if (!filter) {
    std::ranges::stable_sort(gpus, {}, [](const IntelGpu& gpu) { return gpu.device.is_integrated; });
  } else if (constexpr std::string_view kPci = "pci:"; filter->starts_with(kPci)) {
    apply_pci_filter(gpus, filter->substr(kPci.size()));
  } else if (constexpr std::string_view kSriov = "sriov:"; filter == "sriov" || filter->starts_with(kSriov)) {
    std::ranges::stable_sort(gpus, {}, [](const IntelGpu& gpu) { return gpu.card.virtual_functions.empty(); });
    apply_pci_filter(gpus, filter->substr(std::min(kSriov.size(), filter->size())));
  } else {
    std::erase_if(gpus, [&](const IntelGpu& gpu) { return !is_named_by(gpu, *filter); });
  }
  if (gpus.empty()) return bad_input("no Intel GPU matches '{}'; -L lists them", printable(filter.value_or("")));
  return gpus.front().device.index;
}

std::string format_intel_gpu_list(std::span<const IntelGpu> gpus) {
  std::string text;
  for (const auto& [device, card] : gpus) {
    text += fmt::format("{:<24} {:<33} pci:slot={}\n", card.nodes.front(), device.name, device.pci);
    for (const std::string& node : std::span(card.nodes).subspan(1)) text += fmt::format("└─{}\n", node);
  }
  return text;
}

}  // namespace gpuvane
