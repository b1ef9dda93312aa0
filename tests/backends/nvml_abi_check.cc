// Compares src/backends/nvml/api.h with NVIDIA's header.

#define NVML_NO_UNVERSIONED_FUNC_DEFS  // so that a plain name means the old function, as it does to dlsym
#include <type_traits>

#include <nvml.h>

#include "backends/nvml/api.h"

namespace gpuvane::nvml {
namespace {

// Maps each of NVIDIA's types to ours. An enum that has no mapping below is a plain `unsigned` in our declarations.
template <typename Theirs>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<Theirs>, unsigned, Theirs>;
};
template <typename Theirs>
struct Ours<Theirs*> {
  using Type = Ours<Theirs>::Type*;
};
template <typename Result, typename... Args>
struct Ours<Result(Args...)> {
  using Type = Ours<Result>::Type(typename Ours<Args>::Type...);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and members
#define STANDS_FOR(ours, theirs) \
  template <>                    \
  struct Ours<theirs> {          \
    using Type = ours;           \
  }
#define SAME_TYPE(ours, theirs) \
  STANDS_FOR(ours, theirs);     \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))
#define SAME_MEMBER(ours, member, theirs, their_member)                     \
  static_assert(offsetof(ours, member) == offsetof(theirs, their_member) && \
                sizeof(ours::member) == sizeof(theirs::their_member))
#define SAME_NUMBER(ours, theirs) static_assert(static_cast<U64>(ours) == static_cast<U64>(theirs))
#define SAME_FUNCTION(name, parameters) static_assert(std::is_same_v<Ours<decltype(::name)>::Type, Return parameters>);
// NOLINTEND(bugprone-macro-parentheses)

STANDS_FOR(Handle, nvmlDevice_t);
STANDS_FOR(EventSet, nvmlEventSet_t);
STANDS_FOR(GpmSample, nvmlGpmSample_t);
SAME_TYPE(Return, nvmlReturn_t);
SAME_TYPE(ClockType, nvmlClockType_t);
SAME_TYPE(PcieCounter, nvmlPcieUtilCounter_t);
SAME_TYPE(Threshold, nvmlTemperatureThresholds_t);
SAME_TYPE(EccKind, nvmlMemoryErrorType_t);
SAME_TYPE(EccSpan, nvmlEccCounterType_t);
SAME_TYPE(EccLocation, nvmlMemoryLocation_t);
SAME_TYPE(TemperatureMargin, nvmlMarginTemperature_t);
SAME_TYPE(Bar1Memory, nvmlBAR1Memory_t);
SAME_TYPE(LicensableFeature, nvmlGridLicensableFeature_t);
SAME_TYPE(LicensableFeatures, nvmlGridLicensableFeatures_t);
SAME_TYPE(PciInfo, nvmlPciInfo_t);
SAME_TYPE(Utilization, nvmlUtilization_t);
SAME_TYPE(Memory, nvmlMemory_t);
SAME_TYPE(MemoryV2, nvmlMemory_v2_t);
SAME_TYPE(Temperature, nvmlTemperature_t);
SAME_TYPE(ProcessInfoV1, nvmlProcessInfo_v1_t);
SAME_TYPE(ProcessInfoV2, nvmlProcessInfo_v2_t);
SAME_TYPE(ProcessUtilization, nvmlProcessUtilizationSample_t);
SAME_TYPE(FieldValue, nvmlFieldValue_t);
SAME_TYPE(Event, nvmlEventData_t);
SAME_TYPE(GpmSupport, nvmlGpmSupport_t);
SAME_TYPE(GpmMetric, nvmlGpmMetric_t);
STANDS_FOR(GpmMetrics, nvmlGpmMetricsGet_t);
static_assert(sizeof(GpmMetrics) >= sizeof(nvmlGpmMetricsGet_t));
static_assert(offsetof(GpmMetrics, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));

GPUVANE_NVML_FUNCTIONS(SAME_FUNCTION)

SAME_MEMBER(PciInfo, domain, nvmlPciInfo_t, domain);
SAME_MEMBER(PciInfo, bus, nvmlPciInfo_t, bus);
SAME_MEMBER(PciInfo, device, nvmlPciInfo_t, device);
SAME_MEMBER(PciInfo, device_id, nvmlPciInfo_t, pciDeviceId);
SAME_MEMBER(PciInfo, subsystem_id, nvmlPciInfo_t, pciSubSystemId);
SAME_MEMBER(TemperatureMargin, version, nvmlMarginTemperature_t, version);
SAME_MEMBER(TemperatureMargin, celsius, nvmlMarginTemperature_t, marginTemperature);
SAME_MEMBER(Bar1Memory, total, nvmlBAR1Memory_t, bar1Total);
SAME_MEMBER(Bar1Memory, used, nvmlBAR1Memory_t, bar1Used);
SAME_MEMBER(LicensableFeature, is_licensed, nvmlGridLicensableFeature_t, featureState);
SAME_MEMBER(LicensableFeatures, is_supported, nvmlGridLicensableFeatures_t, isGridLicenseSupported);
SAME_MEMBER(LicensableFeatures, count, nvmlGridLicensableFeatures_t, licensableFeaturesCount);
SAME_MEMBER(LicensableFeatures, features, nvmlGridLicensableFeatures_t, gridLicensableFeatures);
SAME_MEMBER(Utilization, gpu, nvmlUtilization_t, gpu);
SAME_MEMBER(Utilization, memory, nvmlUtilization_t, memory);
SAME_MEMBER(Memory, total, nvmlMemory_t, total);
SAME_MEMBER(Memory, free, nvmlMemory_t, free);
SAME_MEMBER(Memory, used, nvmlMemory_t, used);
SAME_MEMBER(MemoryV2, version, nvmlMemory_v2_t, version);
SAME_MEMBER(MemoryV2, total, nvmlMemory_v2_t, total);
SAME_MEMBER(MemoryV2, reserved, nvmlMemory_v2_t, reserved);
SAME_MEMBER(MemoryV2, free, nvmlMemory_v2_t, free);
SAME_MEMBER(MemoryV2, used, nvmlMemory_v2_t, used);
SAME_MEMBER(Temperature, version, nvmlTemperature_t, version);
SAME_MEMBER(Temperature, sensor, nvmlTemperature_t, sensorType);
SAME_MEMBER(Temperature, celsius, nvmlTemperature_t, temperature);
SAME_MEMBER(ProcessInfoV1, pid, nvmlProcessInfo_v1_t, pid);
SAME_MEMBER(ProcessInfoV1, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
SAME_MEMBER(ProcessInfoV2, pid, nvmlProcessInfo_v2_t, pid);
SAME_MEMBER(ProcessInfoV2, memory, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_MEMBER(ProcessUtilization, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(ProcessUtilization, time_us, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(ProcessUtilization, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_MEMBER(FieldValue, id, nvmlFieldValue_t, fieldId);
SAME_MEMBER(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_MEMBER(FieldValue, type, nvmlFieldValue_t, valueType);
SAME_MEMBER(FieldValue, result, nvmlFieldValue_t, nvmlReturn);
SAME_MEMBER(FieldValue, bits, nvmlFieldValue_t, value);
SAME_MEMBER(Event, type, nvmlEventData_t, eventType);
SAME_MEMBER(Event, data, nvmlEventData_t, eventData);
SAME_MEMBER(GpmSupport, version, nvmlGpmSupport_t, version);
SAME_MEMBER(GpmSupport, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SAME_MEMBER(GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_MEMBER(GpmMetric, result, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(GpmMetric, value, nvmlGpmMetric_t, value);
SAME_MEMBER(GpmMetrics, version, nvmlGpmMetricsGet_t, version);
SAME_MEMBER(GpmMetrics, count, nvmlGpmMetricsGet_t, numMetrics);
// NOLINTBEGIN(bugprone-sizeof-expression): the members are pointers
SAME_MEMBER(GpmMetrics, earlier, nvmlGpmMetricsGet_t, sample1);
SAME_MEMBER(GpmMetrics, later, nvmlGpmMetricsGet_t, sample2);
// NOLINTEND(bugprone-sizeof-expression)

SAME_NUMBER(MemoryV2().version, nvmlMemory_v2);
SAME_NUMBER(Temperature().version, nvmlTemperature_v1);
SAME_NUMBER(TemperatureMargin().version, nvmlMarginTemperature_v1);
SAME_NUMBER(GpmSupport().version, NVML_GPM_SUPPORT_VERSION);
SAME_NUMBER(GpmMetrics().version, NVML_GPM_METRICS_GET_VERSION);
SAME_NUMBER(kCoreSensor, NVML_TEMPERATURE_GPU);
SAME_NUMBER(kMigEnabled, NVML_DEVICE_MIG_ENABLE);
SAME_NUMBER(kUnknownPerformanceState, NVML_PSTATE_UNKNOWN);
SAME_NUMBER(kXidEvent, nvmlEventTypeXidCriticalError);
SAME_NUMBER(kNotAvailable, NVML_VALUE_NOT_AVAILABLE);
SAME_NUMBER(kLongestText, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME_NUMBER(kLongestText, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME_NUMBER(Threshold::shutdown, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
SAME_NUMBER(Threshold::slowdown, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME_NUMBER(EccKind::corrected, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME_NUMBER(EccKind::uncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME_NUMBER(EccSpan::since_load, NVML_VOLATILE_ECC);
SAME_NUMBER(EccSpan::lifetime, NVML_AGGREGATE_ECC);
SAME_NUMBER(EccLocation::dram, NVML_MEMORY_LOCATION_DRAM);
SAME_NUMBER(EccLocation::sram, NVML_MEMORY_LOCATION_SRAM);
SAME_NUMBER(EccLocation::l1_cache, NVML_MEMORY_LOCATION_L1_CACHE);
SAME_NUMBER(EccLocation::l2_cache, NVML_MEMORY_LOCATION_L2_CACHE);
SAME_NUMBER(EccLocation::register_file, NVML_MEMORY_LOCATION_REGISTER_FILE);
SAME_NUMBER(EccLocation::texture_memory, NVML_MEMORY_LOCATION_TEXTURE_MEMORY);
SAME_NUMBER(EccLocation::cbu, NVML_MEMORY_LOCATION_CBU);
SAME_NUMBER(ClockType::sm, NVML_CLOCK_SM);
SAME_NUMBER(ClockType::memory, NVML_CLOCK_MEM);
SAME_NUMBER(ClockType::video, NVML_CLOCK_VIDEO);
SAME_NUMBER(PcieCounter::tx, NVML_PCIE_UTIL_TX_BYTES);
SAME_NUMBER(PcieCounter::rx, NVML_PCIE_UTIL_RX_BYTES);
SAME_NUMBER(Return::success, NVML_SUCCESS);

SAME_NUMBER(Return::uninitialized, NVML_ERROR_UNINITIALIZED);
SAME_NUMBER(Return::invalid_argument, NVML_ERROR_INVALID_ARGUMENT);
SAME_NUMBER(Return::insufficient_power, NVML_ERROR_INSUFFICIENT_POWER);
SAME_NUMBER(Return::irq_issue, NVML_ERROR_IRQ_ISSUE);
SAME_NUMBER(Return::operating_system, NVML_ERROR_OPERATING_SYSTEM);
SAME_NUMBER(Return::not_supported, NVML_ERROR_NOT_SUPPORTED);
SAME_NUMBER(Return::no_permission, NVML_ERROR_NO_PERMISSION);
SAME_NUMBER(Return::not_found, NVML_ERROR_NOT_FOUND);
SAME_NUMBER(Return::insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
SAME_NUMBER(Return::driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_NUMBER(Return::timeout, NVML_ERROR_TIMEOUT);
SAME_NUMBER(Return::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME_NUMBER(Return::gpu_is_lost, NVML_ERROR_GPU_IS_LOST);
SAME_NUMBER(Return::reset_required, NVML_ERROR_RESET_REQUIRED);
SAME_NUMBER(Return::version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_NUMBER(Return::no_data, NVML_ERROR_NO_DATA);
SAME_NUMBER(Return::argument_version_mismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME_NUMBER(Return::deprecated, NVML_ERROR_DEPRECATED);
SAME_NUMBER(Return::not_ready, NVML_ERROR_NOT_READY);
SAME_NUMBER(Return::gpu_not_found, NVML_ERROR_GPU_NOT_FOUND);
SAME_NUMBER(Return::unknown, NVML_ERROR_UNKNOWN);

SAME_NUMBER(ValueType::f64, NVML_VALUE_TYPE_DOUBLE);
SAME_NUMBER(ValueType::u32, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME_NUMBER(ValueType::ulong, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME_NUMBER(ValueType::u64, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME_NUMBER(ValueType::i64, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
SAME_NUMBER(ValueType::i32, NVML_VALUE_TYPE_SIGNED_INT);
SAME_NUMBER(ValueType::u16, NVML_VALUE_TYPE_UNSIGNED_SHORT);

SAME_NUMBER(FieldId::ecc_mode, NVML_FI_DEV_ECC_CURRENT);
SAME_NUMBER(FieldId::recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME_NUMBER(FieldId::pcie_correctable_errors, NVML_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS);
SAME_NUMBER(FieldId::ecc_sbe_volatile, NVML_FI_DEV_ECC_SBE_VOL_TOTAL);
SAME_NUMBER(FieldId::ecc_dbe_volatile, NVML_FI_DEV_ECC_DBE_VOL_TOTAL);
SAME_NUMBER(FieldId::ecc_sbe_aggregate, NVML_FI_DEV_ECC_SBE_AGG_TOTAL);
SAME_NUMBER(FieldId::ecc_dbe_aggregate, NVML_FI_DEV_ECC_DBE_AGG_TOTAL);
SAME_NUMBER(FieldId::retired_sbe, NVML_FI_DEV_RETIRED_SBE);
SAME_NUMBER(FieldId::retired_dbe, NVML_FI_DEV_RETIRED_DBE);
SAME_NUMBER(FieldId::retired_pending, NVML_FI_DEV_RETIRED_PENDING);
SAME_NUMBER(FieldId::nvlink_flit_errors, NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL);
SAME_NUMBER(FieldId::nvlink_data_errors, NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL);
SAME_NUMBER(FieldId::nvlink_replay_errors, NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL);
SAME_NUMBER(FieldId::nvlink_recovery_errors, NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL);
SAME_NUMBER(FieldId::policy_power, NVML_FI_DEV_PERF_POLICY_POWER);
SAME_NUMBER(FieldId::policy_thermal, NVML_FI_DEV_PERF_POLICY_THERMAL);
SAME_NUMBER(FieldId::policy_sync_boost, NVML_FI_DEV_PERF_POLICY_SYNC_BOOST);
SAME_NUMBER(FieldId::policy_board_limit, NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT);
SAME_NUMBER(FieldId::policy_low_utilization, NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION);
SAME_NUMBER(FieldId::policy_reliability, NVML_FI_DEV_PERF_POLICY_RELIABILITY);
SAME_NUMBER(FieldId::memory_temperature, NVML_FI_DEV_MEMORY_TEMP);
SAME_NUMBER(FieldId::pcie_replays, NVML_FI_DEV_PCIE_REPLAY_COUNTER);
SAME_NUMBER(FieldId::nvlink_tx, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME_NUMBER(FieldId::nvlink_rx, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME_NUMBER(FieldId::remapped_correctable, NVML_FI_DEV_REMAPPED_COR);
SAME_NUMBER(FieldId::remapped_uncorrectable, NVML_FI_DEV_REMAPPED_UNC);
SAME_NUMBER(FieldId::remapped_pending, NVML_FI_DEV_REMAPPED_PENDING);
SAME_NUMBER(FieldId::remapped_failure, NVML_FI_DEV_REMAPPED_FAILURE);
SAME_NUMBER(FieldId::power_instant, NVML_FI_DEV_POWER_INSTANT);

SAME_NUMBER(GpmId::graphics, NVML_GPM_METRIC_GRAPHICS_UTIL);
SAME_NUMBER(GpmId::sm, NVML_GPM_METRIC_SM_UTIL);
SAME_NUMBER(GpmId::sm_occupancy, NVML_GPM_METRIC_SM_OCCUPANCY);
SAME_NUMBER(GpmId::integer, NVML_GPM_METRIC_INTEGER_UTIL);
SAME_NUMBER(GpmId::any_tensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME_NUMBER(GpmId::dfma_tensor, NVML_GPM_METRIC_DFMA_TENSOR_UTIL);
SAME_NUMBER(GpmId::hmma_tensor, NVML_GPM_METRIC_HMMA_TENSOR_UTIL);
SAME_NUMBER(GpmId::imma_tensor, NVML_GPM_METRIC_IMMA_TENSOR_UTIL);
SAME_NUMBER(GpmId::dram_bandwidth, NVML_GPM_METRIC_DRAM_BW_UTIL);
SAME_NUMBER(GpmId::fp64, NVML_GPM_METRIC_FP64_UTIL);
SAME_NUMBER(GpmId::fp32, NVML_GPM_METRIC_FP32_UTIL);
SAME_NUMBER(GpmId::fp16, NVML_GPM_METRIC_FP16_UTIL);
SAME_NUMBER(GpmId::pcie_tx, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
SAME_NUMBER(GpmId::pcie_rx, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
SAME_NUMBER(GpmId::nvlink_rx, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
SAME_NUMBER(GpmId::nvlink_tx, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);

}  // namespace
}  // namespace gpuvane::nvml
