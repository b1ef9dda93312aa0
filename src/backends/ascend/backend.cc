#include "backends/ascend/backend.h"

#include <algorithm>
#include <cstring>

#include "backends/ascend/api.h"
#include "backends/rate.h"
#include "backends/uuid.h"
#include "base/text.h"
#include "model/vendor.h"

namespace gpuvane::ascend {
namespace {

constexpr int kMostCards = 64;
constexpr int kMostChipsOnACard = 16;
// The call that lists processes takes no buffer size, so the buffer must be larger than any real list.
constexpr std::size_t kRoomForProcesses = 4096;

constexpr std::string_view kJoinGroup = "join the driver's group, usually HwHiAiUser";

Reading reading_of(int code, double number) {
  if (code == 0) return Value::known(number);
  if (code == kNotSupported) return Value::unknown(Status::not_supported);
  if (code == kNotPermitted)
    return {Value::unknown(Status::no_permission), {"the driver refuses this user", kJoinGroup}};
  if (code == kNotInContainer) {
    return {Value::unknown(Status::no_permission), {"the driver refuses it in a container", "run gpuvane on the host"}};
  }
  return Value::unknown(Status::error);
}

template <std::size_t Size>
std::string text_of(const std::array<char, Size>& text) {
  return printable(std::string_view(text.data(), strnlen(text.data(), Size)));
}

struct Chip {
  std::shared_ptr<const Api> api;
  int card;
  int index;

  // Makes a source that calls `function` with this chip, the `selectors` and a pointer to an Answer. `pick` then
  // extracts the number from that Answer.
  template <typename Answer, typename Function, typename Pick, typename... Selectors>
  Sources::Read source(Function Api::* function, Pick pick, Selectors... selectors) const {
    return [chip = *this, function, pick, selectors...] {
      Answer answer{};
      const int code = (*chip.api.*function)(chip.card, chip.index, selectors..., &answer);
      return reading_of(code, static_cast<double>(std::invoke(pick, answer)));
    };
  }
};

Device describe(const Chip& chip, const std::string& driver_version) {
  Device device{.uuid = derived_uuid(fmt::format("ascend {} {}", chip.card, chip.index)),
                .name = "Ascend",
                .vendor = std::string(info(Vendor::huawei).name),
                .driver = "dcmi",
                .driver_version = driver_version};
  if (ChipInfo chip_info{}; chip.api->dcmi_get_device_chip_info(chip.card, chip.index, &chip_info) == 0) {
    const std::string model = text_of(chip_info.name);
    device.name = model.starts_with("Ascend") ? model : "Ascend " + model;
  }
  if (PcieInfo pci{}; chip.api->dcmi_get_device_pcie_info_v2(chip.card, chip.index, &pci) == 0) {
    device.pci = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.device, pci.function);
  }
  if (int logical = 0; chip.api->dcmi_get_device_logic_id(&logical, chip.card, chip.index) == 0) {
    device.runtime.numbers = {logical};
  }
  return device;
}

void add_chip_memory(const Chip& chip, Sources& sources) {
  // The 310 series has DDR memory instead of HBM. On those chips the HBM call either fails or reports a total of 0.
  const auto from_hbm = [&](auto pick) -> Sources::Read {
    return [chip, pick]() -> Reading {
      HbmInfo hbm{};
      const int code = chip.api->dcmi_get_device_hbm_info(chip.card, chip.index, &hbm);
      return reading_of(code == 0 && hbm.total_mib == 0 ? kNotSupported : code, static_cast<double>(hbm.*pick));
    };
  };
  const auto from_ddr = [&](auto pick) -> Sources::Read {
    return [chip, pick]() -> Reading {
      DdrInfo ddr{};
      const int code = chip.api->dcmi_get_device_memory_info_v3(chip.card, chip.index, &ddr);
      return reading_of(code == 0 && ddr.total_mib == 0 ? kNotSupported : code, static_cast<double>(pick(ddr)));
    };
  };
  add_memory(sources, "dcmi_get_device_hbm_info", from_hbm(&HbmInfo::used_mib), from_hbm(&HbmInfo::total_mib));
  sources.add(Field::memory_temperature_c, "dcmi_get_device_hbm_info", from_hbm(&HbmInfo::temperature_c));
  add_memory(sources, "dcmi_get_device_memory_info_v3",
             from_ddr([](const DdrInfo& ddr) { return ddr.total_mib - std::min(ddr.available_mib, ddr.total_mib); }),
             from_ddr([](const DdrInfo& ddr) { return ddr.total_mib; }));
}

Reading list_chip_processes(const Chip& chip, DeviceSample& sample) {
  std::vector<ProcessInfo> entries(kRoomForProcesses);
  int count = 0;
  const int code = chip.api->dcmi_get_device_resource_info(chip.card, chip.index, entries.data(), &count);
  entries.resize(code == 0 ? std::min<std::size_t>(std::max(count, 0), entries.size()) : 0);
  std::ranges::sort(entries, {}, &ProcessInfo::pid);
  for (const ProcessInfo& entry : entries) {
    sample.processes.push_back(
        {.pid = entry.pid,
         .metrics = {{Field::memory_used_mib, mib_of(Value::known(static_cast<double>(entry.bytes)))},
                     {Field::utilization_percent, Value::unknown(Status::not_supported)}}});
  }
  return reading_of(code, count);
}

std::unique_ptr<DeviceReader> make_chip_reader(const Chip& chip, const Platform& platform) {
  const auto load = [&](int kind) -> Sources::Read {
    return [read = chip.source<unsigned>(&Api::dcmi_get_device_utilization_rate, std::identity(), kind)]() -> Reading {
      // Huawei's own exporter discards a rate over 100 too.
      const Reading percent = read();
      return percent.value.number() > 100 ? Value::unknown(Status::no_data) : percent;
    };
  };
  const auto clock = [&](int kind) {
    return chip.source<unsigned>(&Api::dcmi_get_device_frequency, std::identity(), kind);
  };
  const auto temperature = chip.source<int>(&Api::dcmi_get_device_temperature, std::identity());

  Sources sources(platform);
  sources.add(Field::utilization_percent, "dcmi_get_device_utilization_rate", load(kAiCoreLoad));
  sources.add(Field::memory_busy_percent, "dcmi_get_device_utilization_rate", load(kHbmBandwidthLoad));
  sources.add(Field::temperature_c, "dcmi_get_device_temperature", temperature);
  sources.add(Field::power_w, "dcmi_get_device_power_info",
              chip.source<int>(&Api::dcmi_get_device_power_info, [](int tenths) { return tenths / 10.0; }));
  for (const auto& [field, kind] : {std::pair(Field::clock_mhz, kCoreClock),
                                    {Field::max_clock_mhz, kHighestCoreClock},
                                    {Field::memory_clock_mhz, kHbmClock},
                                    {Field::memory_clock_mhz, kDdrClock}}) {
    sources.add(field, "dcmi_get_device_frequency", clock(kind));
  }
  add_chip_memory(chip, sources);
  sources.set_processes("dcmi_get_device_resource_info",
                        [chip](DeviceSample& sample) { return list_chip_processes(chip, sample); });

  // DCMI has no single error code for a chip that is gone, and one sensor can fail on a healthy chip. So a chip counts
  // as lost only when both its temperature and its utilization fail.
  return make_reader(std::move(sources), [temperature, utilization = load(kAiCoreLoad)]() -> ReadResult {
    if (temperature().value.status() != Status::error || utilization().value.status() != Status::error) return {};
    return tl::unexpected(Outage{.message = "the chip does not answer"});
  });
}

}  // namespace

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
  const auto api = load_library();
  if (!api) return propagate(api);
  std::vector<FoundDevice> found;
  if (!*api) return found;

  std::array<int, kMostCards> cards{};
  int card_count = 0;
  int code = (*api)->dcmi_init();
  if (code == 0) code = (*api)->dcmi_get_card_list(&card_count, cards.data(), kMostCards);
  if (code == kNotPermitted) return failure("Ascend's driver refuses this user; {}", kJoinGroup);
  if (code != 0) return failure("cannot start Ascend's DCMI library (error {})", code);

  std::array<char, 256> version{};
  (*api)->dcmi_get_driver_version(version.data(), static_cast<unsigned>(version.size()));
  // Card ids are not consecutive, so they must be taken from the list.
  for (const int card : std::span(cards).first(std::clamp(card_count, 0, kMostCards))) {
    // A card that does not answer is still listed, as one device.
    int chip_count = 0;
    if ((*api)->dcmi_get_device_num_in_card(card, &chip_count) != 0) chip_count = 1;
    for (int index = 0; index < std::min(chip_count, kMostChipsOnACard); ++index) {
      const Chip chip{*api, card, index};
      found.push_back({describe(chip, text_of(version)), make_chip_reader(chip, platform)});
    }
  }
  if (found.empty()) return failure("Ascend's DCMI library lists no devices");
  // The runtime refuses a mask whose logical ids do not ascend, and their order can differ from that of PCI addresses.
  std::ranges::stable_sort(found, {}, [](const FoundDevice& chip) {
    return std::pair(chip.device.runtime.numbers.empty(), chip.device.runtime.numbers);
  });
  return found;
}

}  // namespace gpuvane::ascend
