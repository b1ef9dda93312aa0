#pragma once

// The part of Huawei's dcmi_interface_api.h that gpuvane calls.

#include <array>
#include <cstdint>
#include <memory>

#include "backends/vendor_library.h"

namespace gpuvane::ascend {

inline constexpr int kNotPermitted = -8002;
inline constexpr int kNotInContainer = -8013;
inline constexpr int kNotSupported = -8255;

inline constexpr int kAiCoreLoad = 2;
inline constexpr int kHbmBandwidthLoad = 10;

inline constexpr int kDdrClock = 1;
inline constexpr int kHbmClock = 6;
inline constexpr int kCoreClock = 7;
inline constexpr int kHighestCoreClock = 9;

struct ChipInfo {
  std::array<char, 32> type;
  std::array<char, 32> name;
  std::array<char, 32> version;
  unsigned core_count;
};

struct PcieInfo {
  std::array<unsigned, 4> ids;
  int domain;
  unsigned bus;
  unsigned device;
  unsigned function;
  std::array<char, 32> reserved;
};

struct HbmInfo {
  std::uint64_t total_mib;
  unsigned clock_mhz;
  std::uint64_t used_mib;
  int temperature_c;
  unsigned bandwidth_percent;
};

struct DdrInfo {
  std::uint64_t total_mib;
  std::uint64_t available_mib;
  unsigned clock_mhz;
  std::array<unsigned long, 3> huge_pages;
  unsigned used_percent;
  std::array<char, 60> reserved;
};

struct ProcessInfo {
  int pid;
  unsigned long bytes;
};

template <typename... Parameters>
using Call = VendorFunction<int(Parameters...), kNotSupported>;

// Most of these functions start with two ints: a card's id, and the index of a chip on that card.
#define GPUVANE_DCMI_FUNCTIONS(FUNCTION)                               \
  FUNCTION(dcmi_init, )                                                \
  FUNCTION(dcmi_get_driver_version, char*, unsigned)                   \
  FUNCTION(dcmi_get_card_list, int*, int*, int)                        \
  FUNCTION(dcmi_get_device_num_in_card, int, int*)                     \
  FUNCTION(dcmi_get_device_logic_id, int*, int, int)                   \
  FUNCTION(dcmi_get_device_chip_info, int, int, ChipInfo*)             \
  FUNCTION(dcmi_get_device_pcie_info_v2, int, int, PcieInfo*)          \
  FUNCTION(dcmi_get_device_utilization_rate, int, int, int, unsigned*) \
  FUNCTION(dcmi_get_device_frequency, int, int, int, unsigned*)        \
  FUNCTION(dcmi_get_device_hbm_info, int, int, HbmInfo*)               \
  FUNCTION(dcmi_get_device_memory_info_v3, int, int, DdrInfo*)         \
  FUNCTION(dcmi_get_device_temperature, int, int, int*)                \
  FUNCTION(dcmi_get_device_power_info, int, int, int*)                 \
  FUNCTION(dcmi_get_device_resource_info, int, int, ProcessInfo*, int*)

struct Api {
#define GPUVANE_MEMBER(name, ...) Call<__VA_ARGS__> name;
  GPUVANE_DCMI_FUNCTIONS(GPUVANE_MEMBER)
#undef GPUVANE_MEMBER
};

// Returns null if the library is not installed and GPUVANE_DCMI_LIBRARY is not set.
Result<std::shared_ptr<const Api>> load_library();

}  // namespace gpuvane::ascend
