#pragma once

// The NVML functions that are simulated. The build reads this table too, to link a library with R470's exports.

#include <array>
#include <cstddef>
#include <string_view>

namespace sim {

struct FunctionInfo {
  std::string_view name;
  int since = 0;  // the first driver branch that has it, if that is later than R470
};

inline constexpr auto kFunctions = std::to_array<FunctionInfo>({
    {"nvmlDeviceGetArchitecture"},
    {"nvmlDeviceGetAttributes_v2"},
    {"nvmlDeviceGetBAR1MemoryInfo"},
    {"nvmlDeviceGetBrand"},
    {"nvmlDeviceGetClockInfo"},
    {"nvmlDeviceGetComputeInstanceId"},
    {"nvmlDeviceGetComputeMode"},
    {"nvmlDeviceGetComputeRunningProcesses"},
    {"nvmlDeviceGetComputeRunningProcesses_v2"},
    {"nvmlDeviceGetComputeRunningProcesses_v3", 510},
    {"nvmlDeviceGetCount_v2"},
    {"nvmlDeviceGetCudaComputeCapability"},
    {"nvmlDeviceGetCurrPcieLinkGeneration"},
    {"nvmlDeviceGetCurrPcieLinkWidth"},
    {"nvmlDeviceGetCurrentClocksEventReasons", 535},
    {"nvmlDeviceGetCurrentClocksThrottleReasons"},
    {"nvmlDeviceGetDecoderUtilization"},
    {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"},
    {"nvmlDeviceGetDisplayActive"},
    {"nvmlDeviceGetDriverModel"},
    {"nvmlDeviceGetEncoderStats"},
    {"nvmlDeviceGetEncoderUtilization"},
    {"nvmlDeviceGetEnforcedPowerLimit"},
    {"nvmlDeviceGetFanSpeed"},
    {"nvmlDeviceGetFieldValues"},
    {"nvmlDeviceGetGpuInstanceId"},
    {"nvmlDeviceGetGraphicsRunningProcesses"},
    {"nvmlDeviceGetGraphicsRunningProcesses_v2"},
    {"nvmlDeviceGetGraphicsRunningProcesses_v3", 510},
    {"nvmlDeviceGetGridLicensableFeatures_v4"},
    {"nvmlDeviceGetHandleByIndex_v2"},
    {"nvmlDeviceGetHandleByPciBusId_v2"},
    {"nvmlDeviceGetHandleByUUID"},
    {"nvmlDeviceGetIndex"},
    {"nvmlDeviceGetMPSComputeRunningProcesses"},
    {"nvmlDeviceGetMPSComputeRunningProcesses_v2"},
    {"nvmlDeviceGetMPSComputeRunningProcesses_v3", 510},
    {"nvmlDeviceGetMarginTemperature", 570},
    {"nvmlDeviceGetMaxClockInfo"},
    {"nvmlDeviceGetMaxMigDeviceCount"},
    {"nvmlDeviceGetMaxPcieLinkGeneration"},
    {"nvmlDeviceGetMaxPcieLinkWidth"},
    {"nvmlDeviceGetMemoryErrorCounter"},
    {"nvmlDeviceGetMemoryInfo"},
    {"nvmlDeviceGetMemoryInfo_v2", 510},
    {"nvmlDeviceGetMigDeviceHandleByIndex"},
    {"nvmlDeviceGetMigMode"},
    {"nvmlDeviceGetMinorNumber"},
    {"nvmlDeviceGetName"},
    {"nvmlDeviceGetNvLinkState"},
    {"nvmlDeviceGetPciInfo_v3"},
    {"nvmlDeviceGetPcieReplayCounter"},
    {"nvmlDeviceGetPcieThroughput"},
    {"nvmlDeviceGetPerformanceState"},
    {"nvmlDeviceGetPersistenceMode"},
    {"nvmlDeviceGetPowerManagementDefaultLimit"},
    {"nvmlDeviceGetPowerManagementLimit"},
    {"nvmlDeviceGetPowerManagementLimitConstraints"},
    {"nvmlDeviceGetPowerUsage"},
    {"nvmlDeviceGetProcessUtilization"},
    {"nvmlDeviceGetRemappedRows"},
    {"nvmlDeviceGetRetiredPages"},
    {"nvmlDeviceGetRetiredPagesPendingStatus"},
    {"nvmlDeviceGetSerial"},
    {"nvmlDeviceGetSupportedEventTypes"},
    {"nvmlDeviceGetTemperature"},
    {"nvmlDeviceGetTemperatureThreshold"},
    {"nvmlDeviceGetTemperatureV", 565},
    {"nvmlDeviceGetTotalEccErrors"},
    {"nvmlDeviceGetTotalEnergyConsumption"},
    {"nvmlDeviceGetUUID"},
    {"nvmlDeviceGetUtilizationRates"},
    {"nvmlDeviceGetVbiosVersion"},
    {"nvmlDeviceGetViolationStatus"},
    {"nvmlDeviceIsMigDeviceHandle"},
    {"nvmlDeviceRegisterEvents"},
    {"nvmlEventSetCreate"},
    {"nvmlEventSetFree"},
    {"nvmlEventSetWait_v2"},
    {"nvmlGpmMetricsGet", 520},
    {"nvmlGpmMigSampleGet", 520},
    {"nvmlGpmQueryDeviceSupport", 520},
    {"nvmlGpmSampleAlloc", 520},
    {"nvmlGpmSampleFree", 520},
    {"nvmlGpmSampleGet", 520},
    {"nvmlInit"},
    {"nvmlInitWithFlags"},
    {"nvmlInit_v2"},
    {"nvmlShutdown"},
    {"nvmlSystemGetCudaDriverVersion"},
    {"nvmlSystemGetCudaDriverVersion_v2"},
    {"nvmlSystemGetDriverVersion"},
    {"nvmlSystemGetNVMLVersion"},
});

// A row of the table, found at compile time from `__func__`. A function that has no row does not compile.
struct Function {
  consteval Function(const char* name) {
    while (kFunctions.at(index).name != name) ++index;
  }

  std::size_t index = 0;
};

}  // namespace sim
