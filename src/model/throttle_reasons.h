#pragma once

// The bits of `throttle_reasons`. They are NVML's, and other vendors' reasons are mapped to them.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace gpuvane::throttle {

inline constexpr std::uint64_t kIdle = 0x1;
inline constexpr std::uint64_t kApplicationClocks = 0x2;
inline constexpr std::uint64_t kPowerCap = 0x4;
inline constexpr std::uint64_t kSlowdown = 0x8;
inline constexpr std::uint64_t kSyncBoost = 0x10;
inline constexpr std::uint64_t kSoftwareThermal = 0x20;
inline constexpr std::uint64_t kHardwareThermal = 0x40;
inline constexpr std::uint64_t kPowerBrake = 0x80;

// The field's number as bits. A file may hold a number there that is no mask.
inline std::optional<std::uint64_t> mask_of(std::optional<double> number) {
  if (!number || *number < 0 || *number >= 0x1p63) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

// As nvidia-smi names them in --query-gpu and in its XML.
inline constexpr auto kSmiNames = std::to_array<std::pair<std::string_view, std::uint64_t>>({
    {"gpu_idle", kIdle},
    {"applications_clocks_setting", kApplicationClocks},
    {"sw_power_cap", kPowerCap},
    {"hw_slowdown", kSlowdown},
    {"sync_boost", kSyncBoost},
    {"sw_thermal_slowdown", kSoftwareThermal},
    {"hw_thermal_slowdown", kHardwareThermal},
    {"hw_power_brake_slowdown", kPowerBrake},
});

}  // namespace gpuvane::throttle
