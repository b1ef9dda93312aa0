#include "model/health.h"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "model/throttle_reasons.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// The codes of Field::recovery_action, which are NVML's. Any other but 0 includes a reset.
constexpr double kRebootNeeded = 2;
constexpr double kDrainNeeded = 3;

// A card with less work may narrow its link, or change its clocks, to save power.
constexpr double kUnderLoadPercent = 50;

bool is_raised(const Metrics& metrics, Field field) { return metrics.number(field) > 0; }
bool is_under_load(const Metrics& metrics) { return metrics.number(Field::utilization_percent) >= kUnderLoadPercent; }

std::optional<HardwareFault> find_lasting_fault(const Metrics& metrics) {
  using enum FaultReason;
  if (is_raised(metrics, Field::remapped_rows_failure))
    return {{remap_failed, FaultAction::replace, "a faulty memory row could not be replaced"}};
  if (auto code = metrics.number(Field::recovery_action); code > 0) {
    FaultAction action = FaultAction::reset;
    if (code == kRebootNeeded) action = FaultAction::reboot;
    if (code == kDrainNeeded) action = FaultAction::drain;
    return {{recovery_action, action, "the driver asks for recovery from a fault"}};
  }
  if (is_raised(metrics, Field::remapped_rows_pending) || is_raised(metrics, Field::retired_pages_pending))
    return {{remap_pending, FaultAction::reset, "faulty memory is waiting to be replaced"}};
  // This count starts again at each reset. The lifetime count includes faults that have been mended.
  if (auto errors = metrics.number(Field::ecc_uncorrected_errors); errors > 0) {
    return {{uncorrected_ecc, FaultAction::reset,
             count_of(static_cast<std::size_t>(std::min(*errors, 0x1p63)), "uncorrected memory error") +
                 " since its last reset"}};
  }
  return std::nullopt;
}

std::optional<HardwareFault> find_slowdown(const Metrics& metrics) {
  const auto slowdown = [](const char* symptom) {
    return HardwareFault{FaultReason::hardware_slowdown, FaultAction::check_cooling_and_power, symptom};
  };
  const std::uint64_t bits = throttle::mask_of(metrics.number(Field::throttle_reasons)).value_or(0);
  if ((bits & throttle::kHardwareThermal) != 0) return slowdown("the hardware is slowing down because of heat");
  if ((bits & throttle::kPowerBrake) != 0) return slowdown("the power supply is braking it");
  // The driver may also set this bit for a moment while the clocks change.
  if ((bits & throttle::kSlowdown) != 0 && is_under_load(metrics)) return slowdown("the hardware is slowing down");
  return std::nullopt;
}

std::optional<HardwareFault> find_narrow_link(const DeviceSample& gpu) {
  const Metrics& metrics = gpu.metrics;
  auto lanes = metrics.number(Field::pcie_lanes);
  auto most = metrics.number(Field::pcie_max_lanes);
  if (!lanes || !most || *lanes == 0 || !is_under_load(metrics)) return std::nullopt;
  // Desktops and cloud machines often give a card half of its lanes, and the driver's maximum does not show that. Cards
  // with HBM are built into servers that give them all, and only for those does NVML report the memory's temperature.
  const bool has_hbm = metrics.number(Field::memory_temperature_c) && vendor_of(*gpu.device).id == Vendor::nvidia;
  if (*lanes >= (has_hbm ? *most : *most / 2)) return std::nullopt;
  return {{FaultReason::narrow_link, FaultAction::reseat,
           fmt::format("its PCIe link has {} of {} lanes under load", format_number(*lanes), format_number(*most))}};
}

}  // namespace

std::string_view HardwareFault::remedy() const {
  switch (action) {
    case FaultAction::replace:
      return "have the GPU replaced";
    case FaultAction::reboot:
      return "have the machine rebooted";
    case FaultAction::reset:
      return "have the GPU reset (nvidia-smi -r)";
    case FaultAction::drain:
      return "end the jobs that use several GPUs, and look again";
    case FaultAction::check_cooling_and_power:
      return "have its cooling and power checked";
    case FaultAction::reseat:
      break;
  }
  return "have its slot and riser checked";
}

std::string HardwareFault::describe() const { return fmt::format("{}; {}", symptom, remedy()); }

Health judge_health(const DeviceSample& gpu) {
  const Metrics& metrics = gpu.metrics;
  auto fault = find_lasting_fault(metrics);
  if (!fault) fault = find_slowdown(metrics);
  if (!fault) fault = find_narrow_link(gpu);
  if (fault) return {HealthState::unhealthy, std::move(fault)};
  const bool is_checked = metrics.number(Field::recovery_action) || metrics.number(Field::ecc_uncorrected_errors);
  return {is_checked ? HealthState::healthy : HealthState::unknown};
}

}  // namespace gpuvane
