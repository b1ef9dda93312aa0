#include "backends/drm/names.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane::drm {
namespace {

constexpr std::size_t kLongestList = 8 << 20;
constexpr unsigned kAmdGpuVendorId = 0x1002;

struct KnownVendor {
  unsigned pci_id;
  std::string_view drivers;  // identifies the parts that are not on PCI; each name has a space on both sides
  std::string_view title;
};

constexpr auto kKnownVendors = std::to_array<KnownVendor>({
    {kAmdGpuVendorId, "", "AMD"},
    {0x1022, "", "AMD"},
    {0x8086, "", "Intel"},
    {0x10de, " nouveau ", "NVIDIA"},
    {0x17cb, " msm msm_dpu msm_mdp adreno ", "Qualcomm"},
    {0, " panfrost panthor lima ", "Arm"},
    {0, " v3d vc4-drm ", "Broadcom"},
    {0, " asahi ", "Apple"},
    {0, " powervr ", "Imagination"},
    {0, " etnaviv ", "Vivante"},
});

std::string_view title_of(const Card& card) {
  const auto vendor = std::ranges::find_if(kKnownVendors, [&](const KnownVendor& known) {
    return card.vendor_id != 0 ? known.pci_id == card.vendor_id
                               : known.drivers.find(' ' + card.driver + ' ') != std::string_view::npos;
  });
  return vendor != kKnownVendors.end() ? vendor->title : "";
}

// Returns the rest of the first line that begins with `start`. The very first line of the text is not searched.
std::string_view rest_of_line(std::string_view text, const std::string& start) {
  const std::size_t found = text.find('\n' + start);
  if (found == std::string_view::npos) return "";
  text.remove_prefix(found + 1 + start.size());
  return trim(text.substr(0, text.find('\n')));
}

// Lists of ids are large, so a capture keeps only the lines that named the machine's cards.
void note_excerpt(const kernel::Path& list, std::string_view lines) { list.note(ReadLog::Entry::Kind::excerpt, lines); }

// amdgpu.ids includes the revision, so unlike pci.ids it can tell apart the products that share one chip.
std::string name_in_amdgpu_ids(const Card& card, const kernel::Path& root) {
  const auto revision = static_cast<unsigned>(std::strtoul((card.device / "revision").text().c_str(), nullptr, 16));
  const kernel::Path list = root / "usr/share/libdrm/amdgpu.ids";
  const std::string key = fmt::format("{:04X},\t{:02X},", card.device_id, revision);
  const std::string name(rest_of_line(read_file(list.actual(), kLongestList).value_or(""), key));
  if (!name.empty()) note_excerpt(list, fmt::format("\n{}\t{}\n", key, name));
  return name;
}

// In pci.ids, a vendor's line is followed by an indented line for each device. A capture's copy can list the same
// vendor more than once.
std::string_view find_in_pci_ids(std::string_view list, std::string_view vendor, std::string_view device) {
  bool is_ours = false;
  for (const std::string_view line : split(list, '\n')) {
    if (is_ours && line.starts_with(device)) return trim(line.substr(device.size()));
    if (!line.starts_with('\t') && !line.starts_with('#')) is_ours = line.starts_with(vendor);
  }
  return "";
}

std::string name_in_pci_ids(const Card& card, const kernel::Path& root) {
  const std::string vendor = fmt::format("{:04x}  ", card.vendor_id);
  const std::string device = fmt::format("\t{:04x}  ", card.device_id);
  for (const std::string_view path : {"usr/share/hwdata/pci.ids", "usr/share/misc/pci.ids", "usr/share/pci.ids"}) {
    const std::string list = read_file((root / path).actual(), kLongestList).value_or("");
    const std::string_view name = find_in_pci_ids(list, vendor, device);
    if (name.empty()) continue;
    note_excerpt(root / path, fmt::format("{}{}\n{}{}\n", vendor, title_of(card), device, name));
    // A name such as "DG2 [Arc A380]" gives the chip and then, in brackets, the product.
    const std::size_t bracket = name.find('[');
    const bool has_product = bracket != std::string_view::npos && name.ends_with(']');
    return std::string(has_product ? name.substr(bracket + 1, name.size() - bracket - 2) : name);
  }
  return "";
}

std::string model_of(const Card& card, const kernel::Path& root) {
  if (card.vendor_id == 0) {
    return card.compatible.empty() ? card.driver : card.compatible.substr(card.compatible.find(',') + 1);
  }
  std::string name = card.vendor_id == kAmdGpuVendorId ? name_in_amdgpu_ids(card, root) : "";
  if (name.empty()) name = name_in_pci_ids(card, root);
  if (!name.empty()) return printable(name);
  return fmt::format("{} {:04x}:{:04x}", card.is_accelerator() ? "NPU" : "GPU", card.vendor_id, card.device_id);
}

}  // namespace

std::string vendor_of(const Card& card) {
  // An NPU gets a vendor name of its own. Its maker's GPU runtime does not use it, so the launcher must not count it
  // among that maker's GPUs.
  const std::string vendor = lower_case(title_of(card));
  return card.is_accelerator() && !vendor.empty() ? vendor + "-npu" : vendor;
}

std::string name_of(const Card& card, const kernel::Path& root) {
  const std::string model = model_of(card, root);
  const std::string_view title = title_of(card);
  return model.starts_with(title) ? model : fmt::format("{} {}", title, model);
}

}  // namespace gpuvane::drm
