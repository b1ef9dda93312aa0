#include "dropin/smi_names.h"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane {
namespace {

// The columns whose names are `prefix` and one of the words of `endings`.
struct SmiFamily {
  std::string_view prefix;
  std::string_view endings;
  std::string_view unit;
};

constexpr std::string_view kEccPlaces =
    "device_memory dram register_file l1_cache l2_cache texture_memory cbu sram total";

constexpr auto kSmiFamilies = std::to_array<SmiFamily>({
    {"", "timestamp driver_version kmd_version count name serial uuid index hostname pstate vbios_version"},
    {"", "display_mode display_attached display_active persistence_mode addressing_mode compute_mode compute_cap"},
    {"", "gpu_recovery_action power.management c2c.mode vgpu_driver_capability.heterogenous_multivGPU"},
    {"", "fan.speed edpp_multiplier", "%"},
    {"", "enforced.power.limit module.enforced.power.limit", "W"},
    {"", "bbx.time_run", "seconds"},
    {"pci.", "bus_id domain bus device baseClass subClass device_id sub_device_id"},
    {"pcie.link.", "gen.current gen.gpucurrent gen.max gen.gpumax gen.hostmax width.current width.max"},
    {"vgpu_device_capability.", "fractional_multiVgpu heterogeneous_timeSlice_profile heterogeneous_timeSlice_sizes"},
    {"vgpu_device_capability.", "homogeneous_placements mig_timeSlicing mig_timeSlicing_mode"},
    {"accounting.", "mode buffer_size"},
    {"driver_model.", "current pending"},
    {"gom.", "current pending"},
    {"dramEncryption.mode.", "current pending"},
    {"ecc.mode.", "current pending"},
    {"mig.mode.", "current pending"},
    {"gsp.mode.", "current default"},
    {"inforom.", "img oem ecc pwr checksum_validation"},
    {"clocks_event_reasons.", "supported active gpu_idle applications_clocks_setting sw_power_cap sync_boost"},
    {"clocks_event_reasons.", "hw_slowdown hw_thermal_slowdown hw_power_brake_slowdown sw_thermal_slowdown"},
    {"clocks_event_reasons_counters.", "sw_power_cap sync_boost sw_thermal_slowdown hw_thermal_slowdown", "us"},
    {"clocks_event_reasons_counters.", "hw_power_brake_slowdown", "us"},
    {"memory.", "total reserved used free", "MiB"},
    {"protected_memory.", "total used free", "MiB"},
    {"utilization.", "gpu memory encoder decoder jpeg ofa", "%"},
    {"encoder.stats.", "sessionCount averageFps averageLatency"},
    {"ecc.errors.corrected.volatile.", kEccPlaces},
    {"ecc.errors.corrected.aggregate.", kEccPlaces},
    {"ecc.errors.uncorrected.volatile.", kEccPlaces},
    {"ecc.errors.uncorrected.aggregate.", kEccPlaces},
    {"ecc.errors.uncorrected.volatile.sram.", "parity secded"},
    {"ecc.errors.uncorrected.aggregate.sram.", "parity secded thresholdExceeded l2 sm mcu pcie other"},
    {"retired_pages.", "single_bit_ecc.count double_bit.count pending"},
    {"remapped_rows.", "correctable uncorrectable correctable_inactive uncorrectable_inactive pending failure"},
    {"remapped_rows.histogram.", "max high partial low none"},
    {"temperature.", "gpu gpu.tlimit memory"},
    {"power.", "draw draw.average draw.instant limit default_limit min_limit max_limit", "W"},
    {"module.power.", "draw.average draw.instant limit default_limit min_limit max_limit", "W"},
    {"gpu.base.", "current requested default min max", "W"},
    {"clocks.current.", "graphics sm memory video", "MHz"},
    {"clocks.max.", "graphics sm memory", "MHz"},
    {"clocks.applications.", "graphics memory", "MHz"},
    {"clocks.default_applications.", "graphics memory", "MHz"},
    {"fabric.", "state status cliqueId clusterUuid"},
    {"fabric.health.", "summary bandwidth route_recovery_in_progress route_unhealthy access_timeout_recovery"},
    {"fabric.health.", "incorrect_configuration partition_assigned"},
    {"platform.", "chassis_serial_number slot_number tray_index host_id peer_type module_id gpu_fabric_guid"},
    {"power_smoothing.", "enabled soc_power_smoothing_enabled delayed_power_smoothing_supported priv_level"},
    {"power_smoothing.", "imm_ramp_down num_preset_profiles active_profile"},
    {"power_smoothing.", "primary_power_floor secondary_power_floor tmp_floor tmp_ceil", "W"},
    {"power_smoothing.", "min_primary_floor_activation_offset min_primary_floor_activation_point", "W"},
    {"power_smoothing.", "hw_lifetime_remaining_percent max_percent_tmp_floor min_percent_tmp_floor", "%"},
    {"power_smoothing.", "window_multiplier", "ms"},
    {"power_smoothing.curr_profile.", "primary_floor_act_window_multiplier primary_floor_tar_window_multiplier"},
    {"power_smoothing.curr_profile.", "secondary_power_floor primary_floor_act_offset", "W"},
    {"power_smoothing.curr_profile.", "percent_tmp_floor", "%"},
    {"power_smoothing.curr_profile.", "ramp_up_rate ramp_down_rate", "W/s"},
    {"power_smoothing.curr_profile.", "ramp_down_hysteresis", "ms"},
    {"power_smoothing.admin_override.", "primary_floor_act_window_multiplier primary_floor_tar_window_multiplier"},
    {"power_smoothing.admin_override.", "secondary_power_floor primary_floor_act_offset", "W"},
    {"power_smoothing.admin_override.", "percent_tmp_floor", "%"},
    {"power_smoothing.admin_override.", "ramp_up_rate ramp_down_rate", "W/s"},
    {"power_smoothing.admin_override.", "ramp_down_hysteresis", "ms"},
});

// The aliases of columns, each with the name that it stands for. An alias that ends in a dot replaces the start of a
// name.
constexpr auto kSmiAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gpu_name", "name"},
    {"gpu_serial", "serial"},
    {"gpu_uuid", "uuid"},
    {"gpu_bus_id", "pci.bus_id"},
    {"clocks.gr", "clocks.current.graphics"},
    {"clocks.sm", "clocks.current.sm"},
    {"clocks.mem", "clocks.current.memory"},
    {"clocks.video", "clocks.current.video"},
    {"clocks.max.gr", "clocks.max.graphics"},
    {"clocks.max.mem", "clocks.max.memory"},
    {"clocks.applications.gr", "clocks.applications.graphics"},
    {"clocks.applications.mem", "clocks.applications.memory"},
    {"clocks.default_applications.gr", "clocks.default_applications.graphics"},
    {"clocks.default_applications.mem", "clocks.default_applications.memory"},
    {"clocks_throttle_reasons.", "clocks_event_reasons."},
    {"gpu_operation_mode.", "gom."},
    {"inforom.image", "inforom.img"},
    {"inforom.power", "inforom.pwr"},
    {"gpu.power.current_limit", "enforced.power.limit"},
    {"gpu.power.requested_limit", "power.limit"},
    {"gpu.power.", "power."},
    {"module.power.current_limit", "module.enforced.power.limit"},
    {"module.power.requested_limit", "module.power.limit"},
    {"remapped_rows.sbe", "remapped_rows.correctable"},
    {"remapped_rows.dbe", "remapped_rows.uncorrectable"},
    {"retired_pages.sbe", "retired_pages.single_bit_ecc.count"},
    {"retired_pages.dbe", "retired_pages.double_bit.count"},
});

bool matches_name(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('.') ? name.starts_with(pattern) : name == pattern;
}

std::string without_alias(std::string_view name) {
  for (const auto& [alias, meaning] : kSmiAliases) {
    if (matches_name(name, alias)) return fmt::format("{}{}", meaning, name.substr(alias.size()));
  }
  return std::string(name);
}

}  // namespace

std::optional<std::string> find_smi_heading(std::string_view name) {
  const std::string usual = without_alias(name);
  for (const SmiFamily& family : kSmiFamilies) {
    for (const std::string_view ending : split(family.endings, ' ')) {
      if (!usual.starts_with(family.prefix) || usual.substr(family.prefix.size()) != ending) continue;
      return family.unit.empty() ? usual : fmt::format("{} [{}]", usual, family.unit);
    }
  }
  return std::nullopt;
}

std::vector<std::vector<std::string>> all_smi_names() {
  std::vector<std::vector<std::string>> columns;
  for (const SmiFamily& family : kSmiFamilies) {
    for (const std::string_view ending : split(family.endings, ' ')) {
      const std::string usual = fmt::format("{}{}", family.prefix, ending);
      std::vector<std::string>& names = columns.emplace_back(1, usual);
      for (const auto& [alias, meaning] : kSmiAliases) {
        if (matches_name(usual, meaning)) names.push_back(fmt::format("{}{}", alias, usual.substr(meaning.size())));
      }
    }
  }
  return columns;
}

}  // namespace gpuvane
