#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <nvml.h>

namespace sim {

// A reading of an idle card and of a fully loaded one.
struct Range {
  double idle = 0;
  double busy = 0;

  double in_proportion(double load) const { return idle + (busy - idle) * load; }
  double all_or_nothing(double load) const { return load > 0 ? busy : idle; }
};

// One MIG device. Those with the same `gpu_instance` share its memory.
struct MigDevice {
  std::string_view profile;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
  unsigned gpu_slices = 0;
  unsigned compute_slices = 0;
  double total_mib = 0;
  double idle_used_mib = 0;
};

inline constexpr unsigned kMigSlices = 7;
inline constexpr unsigned kGpuInstanceIds = 16;

// A model of card. What it lacks is empty, and the driver answers NOT_SUPPORTED for it.
struct Card {
  std::string_view model;
  std::string_view name;
  nvmlBrandType_t brand = NVML_BRAND_NVIDIA;
  unsigned pci_device_id = 0;
  unsigned pci_subsystem_id = 0;
  unsigned pci_domain = 0;
  nvmlDeviceArchitecture_t architecture = NVML_DEVICE_ARCH_UNKNOWN;
  int compute_capability = 0;  // 90 is 9.0

  double total_mib = 0;
  double reserved_mib = 0;
  std::optional<double> bar1_mib;
  bool unified_memory = false;

  Range power_w;
  std::optional<double> power_limit_w;
  std::optional<double> min_power_limit_w;
  std::optional<double> max_power_limit_w;
  Range temperature_c;
  std::optional<double> margin_ends_at_c;
  std::optional<Range> memory_temperature_c;
  std::optional<Range> fan_percent;

  Range performance_state;
  Range clock_mhz;
  Range video_clock_mhz;
  std::optional<Range> memory_clock_mhz;
  unsigned max_clock_mhz = 0;
  std::optional<unsigned> max_memory_clock_mhz;

  Range pcie_generation;
  unsigned nvlinks = 0;
  bool ecc = false;
  bool remaps_rows = false;
  bool gpm = false;
  bool mig_capable = false;
  std::span<const MigDevice> mig_devices;  // MIG is on if there are any
};

std::span<const Card> cards();

}  // namespace sim
