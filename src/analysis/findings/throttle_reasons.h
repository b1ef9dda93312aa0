#pragma once

// What the bits of `throttle_reasons` mean.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/findings/finding.h"
#include "model/throttle_reasons.h"

namespace gpuvane {

struct ThrottleReason {
  std::uint64_t bits;
  Severity severity;
  double least_share;  // the share of a run's working time that it must take to be reported
  std::string_view name;
  std::string_view words;
  std::string_view advice;
};

// The most serious come first. The bits for an idle card, for clocks that were set by hand and for a display are not
// throttling.
inline constexpr auto kThrottleReasons = std::to_array<ThrottleReason>({
    {throttle::kSoftwareThermal | throttle::kHardwareThermal, Severity::warning, 0.02, "thermal",
     "was throttled by heat (thermal slowdown)",
     "Have the fans and the airflow checked, or use a cooler card. Timings from this run are not comparable."},
    {throttle::kPowerBrake, Severity::warning, 0.02, "power brake", "was throttled by the machine's power brake",
     "Tell the administrator: the power supply is asking the card to slow down."},
    {throttle::kSlowdown, Severity::warning, 0.02, "slowdown", "was throttled by a hardware slowdown",
     "Tell the administrator: the cause is heat or the power supply."},
    {throttle::kPowerCap, Severity::info, 0.1, "power cap", "ran at its power cap",
     "This is normal for a card that is working hard. Only a higher limit, which takes root, would speed it up."},
    {throttle::kSyncBoost, Severity::info, 0.1, "sync boost", "kept to the clocks of its sync boost group",
     "Look at the slowest card of the group, which sets the pace."},
});

// The mask of throttle reasons, without the bits that would repeat another reason or that cost nothing.
inline std::optional<std::uint64_t> throttling_bits(const Metrics& metrics) {
  const auto mask = throttle::mask_of(metrics.number(Field::throttle_reasons));
  if (!mask) return std::nullopt;
  std::uint64_t bits = *mask;
  // The driver sets the general slowdown bit together with the specific ones, which say more.
  if ((bits & (throttle::kHardwareThermal | throttle::kPowerBrake)) != 0) bits &= ~throttle::kSlowdown;
  // An idle card may report its power cap, and loses nothing by it.
  if (metrics.number(Field::utilization_percent) == 0) bits &= ~(throttle::kPowerCap | throttle::kSyncBoost);
  return bits;
}

// Null if none of the bits is a reason for throttling.
inline const ThrottleReason* worst_reason_in(std::uint64_t bits) {
  for (const ThrottleReason& reason : kThrottleReasons) {
    if ((bits & reason.bits) != 0) return &reason;
  }
  return nullptr;
}

// Null if the card is not known to be throttled.
inline const ThrottleReason* worst_throttling(const Metrics& metrics) {
  return worst_reason_in(throttling_bits(metrics).value_or(0));
}

}  // namespace gpuvane
