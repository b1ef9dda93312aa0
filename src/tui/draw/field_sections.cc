#include "tui/draw/field_sections.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "analysis/findings/throttle_reasons.h"
#include "base/units.h"

namespace gpuvane::tui {
namespace {

enum class FieldGroup { engines, memory, clocks, power, pcie, profiling, nvlink, held_back, errors, modes, other };

constexpr auto kGroupTitles =
    std::to_array<std::string_view>({"Engines", "Memory", "Clocks", "Power and heat", "PCIe", "Profiling", "NVLink",
                                     "Time held back", "Errors", "Modes", "Other"});

struct Label {
  FieldGroup group;
  Field field;
  std::string_view words;
  std::optional<Field> most;  // the field's maximum, which is shown after it: "1980/1980 MHz"
};

// A field that is not here goes under "Other", by its name.
constexpr auto kLabels = [] {
  using enum FieldGroup;
  using enum Field;
  return std::to_array<Label>({
      {engines, utilization_percent, "utilization"},
      {engines, memory_busy_percent, "memory busy"},
      {engines, awake_percent, "awake"},
      {engines, render_percent, "render"},
      {engines, compute_percent, "compute"},
      {engines, copy_percent, "copy"},
      {engines, video_percent, "video"},
      {engines, video_enhance_percent, "video enhance"},
      {engines, encoder_percent, "encoder"},
      {engines, encoder_sessions, "  sessions"},
      {engines, encoder_fps, "  frames a second"},
      {engines, encoder_latency_us, "  latency, µs"},
      {engines, decoder_percent, "decoder"},
      {memory, memory_used_mib, "used", memory_total_mib},
      {memory, memory_free_mib, "free"},
      {memory, memory_reserved_mib, "driver's own"},
      {memory, bar1_used_mib, "BAR1", bar1_total_mib},
      {clocks, clock_mhz, "core", max_clock_mhz},
      {clocks, requested_clock_mhz, "requested"},
      {clocks, memory_clock_mhz, "memory", max_memory_clock_mhz},
      {clocks, video_clock_mhz, "video"},
      {clocks, performance_state, "state"},
      {clocks, throttle_reasons, "throttled"},
      {power, power_w, "power", power_limit_w},
      {power, requested_power_limit_w, "limit as set"},
      {power, default_power_limit_w, "  default"},
      {power, min_power_limit_w, "  lowest"},
      {power, max_power_limit_w, "  highest"},
      {power, power_instant_w, "this instant"},
      {power, package_power_w, "package"},
      {power, energy_j, "energy"},
      {power, temperature_c, "core"},
      {power, slowdown_temperature_c, "  slows at"},
      {power, temperature_margin_c, "  margin"},
      {power, shutdown_temperature_c, "  shuts down at"},
      {power, hotspot_temperature_c, "hot spot"},
      {power, memory_temperature_c, "memory"},
      {power, fan_percent, "fan"},
      {power, fan_rpm, "fan"},
      {pcie, pcie_generation, "generation", pcie_max_generation},
      {pcie, pcie_lanes, "lanes", pcie_max_lanes},
      {pcie, pcie_rx_mib_per_s, "to GPU"},
      {pcie, pcie_tx_mib_per_s, "from GPU"},
      {pcie, pcie_rx_mean_mib_per_s, "mean to"},
      {pcie, pcie_tx_mean_mib_per_s, "mean from"},
      {pcie, pcie_replays, "replays"},
      {pcie, pcie_correctable_errors, "corrected errors"},
      {profiling, graphics_active_percent, "context active"},
      {profiling, sm_active_percent, "SM active"},
      {profiling, sm_occupancy_percent, "SM occupancy"},
      {profiling, dram_active_percent, "memory bandwidth"},
      {profiling, tensor_active_percent, "tensor"},
      {profiling, tensor_hmma_active_percent, "  half"},
      {profiling, tensor_imma_active_percent, "  integer"},
      {profiling, tensor_dfma_active_percent, "  double"},
      {profiling, fp64_active_percent, "FP64"},
      {profiling, fp32_active_percent, "FP32"},
      {profiling, fp16_active_percent, "FP16"},
      {profiling, integer_active_percent, "integer"},
      {nvlink, nvlink_rx_mib_per_s, "to GPU"},
      {nvlink, nvlink_tx_mib_per_s, "from GPU"},
      {nvlink, nvlink_rx_mib, "received"},
      {nvlink, nvlink_tx_mib, "sent"},
      {nvlink, nvlink_flit_errors, "flit errors"},
      {nvlink, nvlink_data_errors, "data errors"},
      {nvlink, nvlink_replay_errors, "replays"},
      {nvlink, nvlink_recovery_errors, "recoveries"},
      {held_back, power_violation_s, "power"},
      {held_back, thermal_violation_s, "heat"},
      {held_back, sync_boost_violation_s, "sync boost"},
      {held_back, board_limit_violation_s, "board limit"},
      {held_back, low_utilization_violation_s, "lack of work"},
      {held_back, reliability_violation_s, "reliability"},
      {errors, last_xid, "last Xid"},
      {errors, ecc_corrected_errors, "ECC corrected"},
      {errors, ecc_lifetime_corrected_errors, "  in its life"},
      {errors, ecc_uncorrected_errors, "ECC uncorrected"},
      {errors, ecc_lifetime_uncorrected_errors, "  in its life"},
      {errors, retired_pages_single_bit, "retired, single bit"},
      {errors, retired_pages_double_bit, "retired, double bit"},
      {errors, retired_pages_pending, "retirement pending"},
      {errors, remapped_rows_correctable, "rows remapped"},
      {errors, remapped_rows_uncorrectable, "  uncorrectable"},
      {errors, remapped_rows_pending, "  pending"},
      {errors, remapped_rows_failure, "  failed"},
      {errors, recovery_action, "recovery action"},
      {modes, compute_mode, "compute"},
      {modes, persistence_mode, "persistence"},
      {modes, mig_mode, "MIG"},
      {modes, ecc_mode, "ECC"},
      {modes, display_active, "display"},
      {modes, vgpu_licensed, "vGPU licence"},
  });
}();

Text throttling_words(const Metrics& metrics) {
  std::vector<std::string_view> names;
  for (const ThrottleReason& reason : kThrottleReasons) {
    if ((throttling_bits(metrics).value_or(0) & reason.bits) != 0) names.push_back(reason.name);
  }
  if (names.empty()) return {"no"};
  return {fmt::to_string(fmt::join(names, ", ")), {ink_of(worst_throttling(metrics)->severity)}};
}

Text value_words(const Metrics& metrics, const Label& label) {
  const Value value = metrics[label.field];
  const auto number = value.number();
  if (label.field == Field::last_xid && value.status() == Status::no_data) return {"none seen"};
  if (!number) return {std::string(value.status() == Status::no_data ? kUnknown : status_name(value.status())), kFaint};
  if (label.field == Field::throttle_reasons) return throttling_words(metrics);
  if (label.field == Field::performance_state) return {'P' + format_number(*number)};
  if (label.field == Field::compute_mode) return {*number == 0 ? "shared" : *number == 2 ? "prohibited" : "exclusive"};
  if (label.group == FieldGroup::modes) return {*number == 0 ? "off" : "on"};
  if (label.field == Field::energy_j) return {with_unit(*number / 3.6e6, "kWh", 3)};
  const std::string_view unit = info(label.field).unit;
  const auto most = label.most ? metrics.number(*label.most) : std::nullopt;
  return {mark_of(value.status()) +
          (most ? format_number(*number, 0) + '/' + with_unit(most, unit) : with_unit(number, unit))};
}

}  // namespace

std::vector<Section> field_sections(const Metrics& metrics) {
  std::vector<Section> sections;
  sections.reserve(kGroupTitles.size());
  for (const std::string_view title : kGroupTitles) sections.push_back({title});
  FieldSet unlabelled = metrics.fields();
  const auto add = [&](const Label& label) {
    if (!metrics.fields().contains(label.field) || metrics[label.field].status() == Status::not_supported) return;
    sections[static_cast<std::size_t>(label.group)].entries.emplace_back(Text{std::string(label.words), kFaint},
                                                                         value_words(metrics, label));
  };
  for (const Label& label : kLabels) {
    add(label);
    unlabelled.erase(label.field);
    if (label.most && (metrics.number(label.field) || !metrics.number(*label.most))) unlabelled.erase(*label.most);
  }
  for (const Field field : unlabelled) {
    // There are many counters of ECC errors by location, and nearly all stay at 0.
    const bool is_empty_part = info(field).name.starts_with("ecc_") && metrics.number(field) == 0;
    if (metrics.number(field) && !is_empty_part) add({FieldGroup::other, field, info(field).name});
  }
  return sections;
}

std::string_view label_of(Field field) {
  const auto found = std::ranges::find(kLabels, field, &Label::field);
  return found == kLabels.end() ? info(field).name : found->words;
}

}  // namespace gpuvane::tui
