#pragma once

// The part of NVML's binary interface that gpuvane uses. NVIDIA's header may not be redistributed, so it is declared
// here, and tests/backends/nvml_abi_check.cc compares every line with that header at compile time.

#include <array>
#include <cstddef>

#include "backends/vendor_library.h"

namespace gpuvane::nvml {

enum class Return : int {
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  insufficient_power = 8,
  driver_not_loaded = 9,
  timeout = 10,
  irq_issue = 11,
  function_not_found = 13,
  gpu_is_lost = 15,
  reset_required = 16,
  operating_system = 17,
  version_mismatch = 18,
  no_data = 21,
  argument_version_mismatch = 25,
  deprecated = 26,
  not_ready = 27,
  gpu_not_found = 28,
  unknown = 999,
};

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpmSample = struct OpaqueGpmSample*;
using U64 = unsigned long long;

enum class ClockType : unsigned { sm = 1, memory = 2, video = 3 };
enum class PcieCounter : unsigned { tx = 0, rx = 1 };
enum class Threshold : unsigned { shutdown = 0, slowdown = 1 };
enum class EccKind : unsigned { corrected = 0, uncorrected = 1 };
enum class EccSpan : unsigned { since_load = 0, lifetime = 1 };
enum class EccLocation : unsigned {
  l1_cache = 0,
  l2_cache = 1,
  dram = 2,
  register_file = 3,
  texture_memory = 4,
  cbu = 6,
  sram = 7
};
enum class ValueType : unsigned { f64, u32, ulong, u64, i64, i32, u16 };

enum class FieldId : unsigned {
  ecc_mode = 1,
  ecc_sbe_volatile = 3,
  ecc_dbe_volatile = 4,
  ecc_sbe_aggregate = 5,
  ecc_dbe_aggregate = 6,
  retired_sbe = 29,
  retired_dbe = 30,
  retired_pending = 31,
  nvlink_flit_errors = 38,
  nvlink_data_errors = 45,
  nvlink_replay_errors = 52,
  nvlink_recovery_errors = 59,
  policy_power = 74,
  policy_thermal = 75,
  policy_sync_boost = 76,
  policy_board_limit = 77,
  policy_low_utilization = 78,
  policy_reliability = 79,
  memory_temperature = 82,
  pcie_replays = 94,
  nvlink_tx = 138,
  nvlink_rx = 139,
  remapped_correctable = 142,
  remapped_uncorrectable = 143,
  remapped_pending = 144,
  remapped_failure = 145,
  pcie_correctable_errors = 173,
  power_instant = 186,
  recovery_action = 230,
};

enum class GpmId : unsigned {
  graphics = 1,
  sm = 2,
  sm_occupancy = 3,
  integer = 4,
  any_tensor = 5,
  dfma_tensor = 6,
  hmma_tensor = 7,
  imma_tensor = 9,
  dram_bandwidth = 10,
  fp64 = 11,
  fp32 = 12,
  fp16 = 13,
  pcie_tx = 20,
  pcie_rx = 21,
  nvlink_rx = 60,
  nvlink_tx = 61,
};

inline constexpr unsigned kCoreSensor = 0;
inline constexpr unsigned kMigEnabled = 1;
inline constexpr unsigned kUnknownPerformanceState = 32;
inline constexpr unsigned kAllLinks = ~0U;
inline constexpr U64 kXidEvent = 0x8;
inline constexpr U64 kNotAvailable = ~0ULL;
inline constexpr unsigned kLongestText = 96;

constexpr unsigned struct_version(std::size_t size, unsigned number) {
  return static_cast<unsigned>(size) | number << 24;
}

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct Utilization {
  unsigned gpu, memory;
};

struct Memory {
  U64 total, free, used;
};

struct MemoryV2 {
  unsigned version = struct_version(sizeof(MemoryV2), 2);
  U64 total = 0, reserved = 0, free = 0, used = 0;
};

struct Bar1Memory {
  U64 total, free, used;
};

struct LicensableFeature {
  unsigned code, is_licensed;
  std::array<char, 276> unused;
};

struct LicensableFeatures {
  int is_supported;
  unsigned count;
  std::array<LicensableFeature, 3> features;
};

struct Temperature {
  unsigned version = struct_version(sizeof(Temperature), 1);
  unsigned sensor = kCoreSensor;
  int celsius = 0;
};

struct TemperatureMargin {
  unsigned version = struct_version(sizeof(TemperatureMargin), 1);
  int celsius = 0;
};

struct ProcessInfoV1 {
  unsigned pid;
  U64 memory;
};

struct ProcessInfoV2 {
  unsigned pid;
  U64 memory;
  unsigned gpu_instance, compute_instance;
};

struct ProcessUtilization {
  unsigned pid;
  U64 time_us;
  unsigned sm, memory, encoder, decoder;
};

struct FieldValue {
  FieldId id;
  unsigned scope;
  long long time_us, latency_us;
  ValueType type;
  Return result;
  U64 bits;  // a union, read according to `type`
};

struct Event {
  Handle device;
  U64 type, data;
  unsigned gpu_instance, compute_instance;
};

struct GpmSupport {
  unsigned version = 1;
  unsigned is_supported = 0;
};

struct GpmMetric {
  GpmId id = GpmId::graphics;
  Return result;
  double value;
  std::array<char*, 3> names;
};

struct GpmMetrics {
  unsigned version = 1;
  unsigned count = 0;
  GpmSample earlier = nullptr;
  GpmSample later = nullptr;
  // NVIDIA has grown this array from 98 to 333 entries without changing the version.
  std::array<GpmMetric, 512> metrics{};  // NOLINT(bugprone-invalid-enum-default-initialization): `id` has a default
};

// These are the exported names with their version suffixes. A versioned function's plain name is its oldest version.
// clang-format off
#define GPUVANE_NVML_FUNCTIONS(FUNCTION) \
  FUNCTION(nvmlInit_v2, ()) \
  FUNCTION(nvmlSystemGetDriverVersion, (char*, unsigned)) \
  FUNCTION(nvmlSystemGetNVMLVersion, (char*, unsigned)) \
  FUNCTION(nvmlSystemGetCudaDriverVersion_v2, (int*)) \
  FUNCTION(nvmlDeviceGetCount_v2, (unsigned*)) \
  FUNCTION(nvmlDeviceGetHandleByIndex_v2, (unsigned, Handle*)) \
  FUNCTION(nvmlDeviceGetName, (Handle, char*, unsigned)) \
  FUNCTION(nvmlDeviceGetUUID, (Handle, char*, unsigned)) \
  FUNCTION(nvmlDeviceGetPciInfo_v3, (Handle, PciInfo*)) \
  FUNCTION(nvmlDeviceGetBrand, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetSerial, (Handle, char*, unsigned)) \
  FUNCTION(nvmlDeviceGetVbiosVersion, (Handle, char*, unsigned)) \
  FUNCTION(nvmlDeviceGetMinorNumber, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetCudaComputeCapability, (Handle, int*, int*)) \
  FUNCTION(nvmlDeviceGetDisplayActive, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetComputeMode, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetPersistenceMode, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetGridLicensableFeatures_v4, (Handle, LicensableFeatures*)) \
  FUNCTION(nvmlDeviceGetBAR1MemoryInfo, (Handle, Bar1Memory*)) \
  FUNCTION(nvmlDeviceGetTemperatureThreshold, (Handle, Threshold, unsigned*)) \
  FUNCTION(nvmlDeviceGetUtilizationRates, (Handle, Utilization*)) \
  FUNCTION(nvmlDeviceGetMemoryInfo, (Handle, Memory*)) \
  FUNCTION(nvmlDeviceGetMemoryInfo_v2, (Handle, MemoryV2*)) \
  FUNCTION(nvmlDeviceGetTemperature, (Handle, unsigned, unsigned*)) \
  FUNCTION(nvmlDeviceGetTemperatureV, (Handle, Temperature*)) \
  FUNCTION(nvmlDeviceGetMarginTemperature, (Handle, TemperatureMargin*)) \
  FUNCTION(nvmlDeviceGetPowerUsage, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetEnforcedPowerLimit, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetPowerManagementLimit, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetPowerManagementDefaultLimit, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetPowerManagementLimitConstraints, (Handle, unsigned*, unsigned*)) \
  FUNCTION(nvmlDeviceGetTotalEnergyConsumption, (Handle, U64*)) \
  FUNCTION(nvmlDeviceGetClockInfo, (Handle, ClockType, unsigned*)) \
  FUNCTION(nvmlDeviceGetMaxClockInfo, (Handle, ClockType, unsigned*)) \
  FUNCTION(nvmlDeviceGetPerformanceState, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetCurrentClocksEventReasons, (Handle, U64*)) \
  FUNCTION(nvmlDeviceGetCurrentClocksThrottleReasons, (Handle, U64*)) \
  FUNCTION(nvmlDeviceGetFanSpeed, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetEncoderUtilization, (Handle, unsigned*, unsigned*)) \
  FUNCTION(nvmlDeviceGetDecoderUtilization, (Handle, unsigned*, unsigned*)) \
  FUNCTION(nvmlDeviceGetEncoderStats, (Handle, unsigned*, unsigned*, unsigned*)) \
  FUNCTION(nvmlDeviceGetMemoryErrorCounter, (Handle, EccKind, EccSpan, EccLocation, U64*)) \
  FUNCTION(nvmlDeviceGetPcieThroughput, (Handle, PcieCounter, unsigned*)) \
  FUNCTION(nvmlDeviceGetCurrPcieLinkGeneration, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetCurrPcieLinkWidth, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetMaxPcieLinkGeneration, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetMaxPcieLinkWidth, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetFieldValues, (Handle, int, FieldValue*)) \
  FUNCTION(nvmlDeviceGetComputeRunningProcesses, (Handle, unsigned*, ProcessInfoV1*)) \
  FUNCTION(nvmlDeviceGetComputeRunningProcesses_v2, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetComputeRunningProcesses_v3, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetGraphicsRunningProcesses, (Handle, unsigned*, ProcessInfoV1*)) \
  FUNCTION(nvmlDeviceGetGraphicsRunningProcesses_v2, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetGraphicsRunningProcesses_v3, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetMPSComputeRunningProcesses, (Handle, unsigned*, ProcessInfoV1*)) \
  FUNCTION(nvmlDeviceGetMPSComputeRunningProcesses_v2, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetMPSComputeRunningProcesses_v3, (Handle, unsigned*, ProcessInfoV2*)) \
  FUNCTION(nvmlDeviceGetProcessUtilization, (Handle, ProcessUtilization*, unsigned*, U64)) \
  FUNCTION(nvmlDeviceGetMigMode, (Handle, unsigned*, unsigned*)) \
  FUNCTION(nvmlDeviceGetMaxMigDeviceCount, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetMigDeviceHandleByIndex, (Handle, unsigned, Handle*)) \
  FUNCTION(nvmlDeviceGetGpuInstanceId, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceGetComputeInstanceId, (Handle, unsigned*)) \
  FUNCTION(nvmlDeviceRegisterEvents, (Handle, U64, EventSet)) \
  FUNCTION(nvmlEventSetCreate, (EventSet*)) \
  FUNCTION(nvmlEventSetWait_v2, (EventSet, Event*, unsigned)) \
  FUNCTION(nvmlEventSetFree, (EventSet)) \
  FUNCTION(nvmlGpmQueryDeviceSupport, (Handle, GpmSupport*)) \
  FUNCTION(nvmlGpmSampleAlloc, (GpmSample*)) \
  FUNCTION(nvmlGpmSampleFree, (GpmSample)) \
  FUNCTION(nvmlGpmSampleGet, (Handle, GpmSample)) \
  FUNCTION(nvmlGpmMigSampleGet, (Handle, unsigned, GpmSample)) \
  FUNCTION(nvmlGpmMetricsGet, (GpmMetrics*))
// clang-format on

template <typename Signature>
using Function = VendorFunction<Signature, Return::function_not_found>;

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a parameter list
#define GPUVANE_MEMBER(name, parameters) Function<Return parameters> name;
  GPUVANE_NVML_FUNCTIONS(GPUVANE_MEMBER)
#undef GPUVANE_MEMBER
};

}  // namespace gpuvane::nvml
