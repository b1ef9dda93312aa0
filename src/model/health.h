#pragma once

// The one verdict on whether a card is fit for a job. It rests on a single sample, so that `status`, a screen, the
// exporter, the findings and the launchers all agree. docs/findings.md gives the rules for users.

#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "model/frame.h"

namespace gpuvane {

inline constexpr FieldSet kHealthFields{Field::recovery_action,        Field::remapped_rows_failure,
                                        Field::remapped_rows_pending,  Field::retired_pages_pending,
                                        Field::ecc_uncorrected_errors, Field::throttle_reasons,
                                        Field::utilization_percent,    Field::pcie_lanes,
                                        Field::pcie_max_lanes,         Field::memory_temperature_c};

enum class HealthState { unknown, healthy, unhealthy };
inline constexpr EnumNames<HealthState, 3> kHealthStateNames{{"unknown", "healthy", "unhealthy"}};

// If several apply, the first is given.
enum class FaultReason {
  remap_failed,
  recovery_action,
  remap_pending,
  uncorrected_ecc,
  hardware_slowdown,
  narrow_link
};
inline constexpr EnumNames<FaultReason, 6> kFaultReasonNames{
    {"remap_failed", "recovery_action", "remap_pending", "uncorrected_ecc", "hardware_slowdown", "narrow_link"}};

enum class FaultAction { replace, reboot, reset, drain, check_cooling_and_power, reseat };
inline constexpr EnumNames<FaultAction, 6> kFaultActionNames{
    {"replace", "reboot", "reset", "drain", "check_cooling_and_power", "reseat"}};

struct HardwareFault {
  FaultReason reason;
  FaultAction action;
  std::string symptom;  // "faulty memory is waiting to be replaced"

  // Whether jobs still give right results on the card.
  bool only_slows() const { return reason >= FaultReason::hardware_slowdown; }

  // "have the GPU reset (nvidia-smi -r)"
  std::string_view remedy() const;

  // The symptom and the remedy, without a full stop.
  std::string describe() const;
};

struct Health {
  HealthState state = HealthState::unknown;
  std::optional<HardwareFault> fault;  // if it is unhealthy
};

// A card is healthy only if its driver says that it needs no recovery, or gives a count of memory errors.
Health judge_health(const DeviceSample& gpu);

}  // namespace gpuvane
