#include "backends/drm/backend.h"

#include <algorithm>

#include "backends/adreno/adreno.h"
#include "backends/amd/driver.h"
#include "backends/drm/names.h"
#include "backends/drm/reader.h"
#include "backends/intel/driver.h"
#include "backends/uuid.h"
#include "base/text.h"

namespace gpuvane::drm {
namespace {

// Returns null for a card that another backend handles: an NVML card, or a Jetson's display and host engine.
const Driver* driver_for(const Card& card, const kernel::Path& root) {
  constexpr auto kLeftToOthers = std::to_array<std::string_view>({"nvidia", "nv_platform", "tegra", "drm"});
  if (std::ranges::count(kLeftToOthers, card.driver) > 0) return nullptr;
  if (card.driver == "amdgpu" || card.driver == "radeon") return &amd::driver;
  if (card.driver == "i915" || card.driver == "xe") return &intel::driver;
  if (card.driver.starts_with("msm") || card.driver == "adreno") return adreno::driver_for(root);
  return &generic_driver;
}

}  // namespace

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
  const kernel::Path root(platform);
  const auto scanner = std::make_shared<HandleScanner>(platform);
  std::vector<FoundDevice> found;
  for (Card& card : list_cards(root)) {
    const Driver* const driver = card.does_work ? driver_for(card, root) : nullptr;
    if (driver == nullptr) continue;
    Device device{.uuid = derived_uuid(fmt::format("{} {:x}:{:x}", card.location, card.vendor_id, card.device_id)),
                  .name = name_of(card, root),
                  .vendor = vendor_of(card),
                  .driver = card.driver,
                  .driver_version = printable((root / "sys/module" / card.driver / "version").text()),
                  .pci = card.pci};
    // A driver that comes with the kernel has no version of its own.
    if (device.driver_version.empty()) device.driver_version = printable((root / "proc/sys/kernel/osrelease").text());
    driver->identify(root, card, device);
    found.push_back({std::move(device), make_card_reader(platform, std::move(card), *driver, scanner)});
  }
  if (found.empty()) return failure("no other vendor's GPU is under {}/sys/class/drm", printable(platform.root));
  return found;
}

}  // namespace gpuvane::drm
