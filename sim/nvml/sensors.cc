// Load, heat, power, clocks and links. Only utilization, power and energy can trail the load: see Gpu::readings().

#include <algorithm>
#include <cstdint>

#include "model/rates.h"
#include "nvml/call.h"
#include "nvml/field_values.h"

using namespace sim;

namespace {

constexpr unsigned kSamplingPeriodUs = 1'000'000 / 6;
constexpr unsigned kPcieLanes = 16;
constexpr unsigned kFpsPerEncoderPercent = 4;
constexpr unsigned kEncoderLatencyUs = 96'754;

// What the `absurd` fault gives. Users have reported each of them.
constexpr unsigned kAbsurdPercent = 0xFFFFFFFF;
constexpr unsigned kAbsurdCelsius = 39'000;
constexpr double kAbsurdShareOfPowerLimit = 2.4;

bool reads_absurdly(Function function, const Gpu& gpu) {
  return std::ranges::any_of(Driver::get()->scenario().faults, [&](const Fault& fault) {
    return fault.is_absurd && fault.strikes(function, gpu.spec().index, Driver::get()->age());
  });
}

// From -1 to 1. It changes once a sampling period, and is the same for every reader.
double noise(const Gpu& gpu, double time) {
  const auto period = static_cast<std::uint64_t>(time * 1e6 / kSamplingPeriodUs);
  const std::uint64_t scrambled = (period * period + gpu.spec().minor_number) * 0x9E3779B97F4A7C15;
  return static_cast<double>(scrambled) / 0x1p63 - 1;
}

nvmlReturn_t give_video_load(const Gpu& gpu, unsigned percent, unsigned* utilization, unsigned* period_us) {
  if (gpu.mig_enabled()) return NVML_ERROR_NOT_SUPPORTED;
  return give_all(std::pair(utilization, percent), std::pair(period_us, kSamplingPeriodUs));
}

double temperature_c(Function function, const Gpu& gpu) {
  return reads_absurdly(function, gpu) ? kAbsurdCelsius : gpu.card().temperature_c.in_proportion(gpu.load());
}

std::optional<double> in_milliwatts(std::optional<double> watts) {
  return watts ? std::optional(*watts * 1000) : std::nullopt;
}

nvmlReturn_t give_field(Function function, nvmlDevice_t device, unsigned id, auto* out) {
  return on_gpu(function, device, [&](const Gpu& gpu) { return give(out, field_value(gpu, id)); });
}

}  // namespace

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  const Function function = __func__;
  return on_device(function, device, [&](const Gpu& gpu, std::optional<unsigned> /*mig_device*/) {
    if (gpu.mig_enabled()) return NVML_ERROR_NOT_SUPPORTED;
    if (utilization == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    if (reads_absurdly(function, gpu)) return give(utilization, nvmlUtilization_t{kAbsurdPercent, kAbsurdPercent});
    const Readings readings = gpu.readings();
    double load = readings.load;
    const double working_share = load > 0 ? readings.work / load : 0;
    if (working_share > 0 && gpu.spec().noise_percent > 0) {
      load = std::clamp(load + noise(gpu, now()) * gpu.spec().noise_percent / 100, 0.0, 1.0);
    }
    return give_all(std::pair(&utilization->gpu, load * 100),
                    std::pair(&utilization->memory, load * working_share * kMemoryBusyPercent));
  });
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned* utilization, unsigned* period_us) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give_video_load(gpu, gpu.spec().encoder_percent, utilization, period_us);
  });
}

// A card whose encoder has any load has two sessions, as the captured L40S does.
nvmlReturn_t nvmlDeviceGetEncoderStats(nvmlDevice_t device, unsigned* sessions, unsigned* fps, unsigned* latency_us) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    const unsigned percent = gpu.spec().encoder_percent;
    return give_all(std::pair(sessions, percent > 0 ? 2 : 0), std::pair(fps, percent * kFpsPerEncoderPercent),
                    std::pair(latency_us, percent > 0 ? kEncoderLatencyUs : 0));
  });
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned* utilization, unsigned* period_us) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give_video_load(gpu, gpu.spec().decoder_percent, utilization, period_us);
  });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned* celsius) {
  const Function function = __func__;
  return on_gpu(function, device, [&](const Gpu& gpu) {
    return sensor == NVML_TEMPERATURE_GPU ? give(celsius, temperature_c(function, gpu)) : NVML_ERROR_INVALID_ARGUMENT;
  });
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* query) {
  const Function function = __func__;
  return on_gpu(function, device, [&](const Gpu& gpu) {
    if (query == nullptr || query->sensorType != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
    if (query->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(&query->temperature, temperature_c(function, gpu));
  });
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t* query) {
  const Function function = __func__;
  return on_gpu(function, device, [&](const Gpu& gpu) {
    if (query == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    if (query->version != nvmlMarginTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    const auto& limit_c = gpu.card().margin_ends_at_c;
    return limit_c ? give(&query->marginTemperature, *limit_c - temperature_c(function, gpu))
                   : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned* percent) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    const auto& fan = gpu.card().fan_percent;
    return fan ? give(percent, fan->in_proportion(gpu.load())) : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  const Function function = __func__;
  return on_gpu(function, device, [&](const Gpu& gpu) {
    if (reads_absurdly(function, gpu)) {
      return give(milliwatts, kAbsurdShareOfPowerLimit * gpu.card().power_w.busy * 1000);
    }
    const auto average = field_value(gpu, NVML_FI_DEV_POWER_AVERAGE);
    return give(milliwatts, average ? average : field_value(gpu, NVML_FI_DEV_POWER_INSTANT));
  });
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return give_field(__func__, device, NVML_FI_DEV_POWER_CURRENT_LIMIT, milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(milliwatts, in_milliwatts(gpu.card().power_limit_w)); });
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(milliwatts, in_milliwatts(gpu.card().power_limit_w)); });
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned* least_mw, unsigned* most_mw) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give_all(std::pair(least_mw, in_milliwatts(gpu.card().min_power_limit_w)),
                    std::pair(most_mw, in_milliwatts(gpu.card().max_power_limit_w)));
  });
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* millijoules) {
  return give_field(__func__, device, NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION, millijoules);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (type >= NVML_CLOCK_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
    std::optional<Range> clock = type == NVML_CLOCK_VIDEO ? gpu.card().video_clock_mhz : gpu.card().clock_mhz;
    if (type == NVML_CLOCK_MEM) clock = gpu.card().memory_clock_mhz;
    return clock ? give(mhz, clock->all_or_nothing(gpu.load())) : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (type >= NVML_CLOCK_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
    if (type == NVML_CLOCK_MEM) return give(mhz, gpu.card().max_memory_clock_mhz);
    return type == NVML_CLOCK_VIDEO ? give(mhz, gpu.card().video_clock_mhz.busy) : give(mhz, gpu.card().max_clock_mhz);
  });
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t* state) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(state, gpu.card().performance_state.all_or_nothing(gpu.load())); });
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* reasons) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(reasons, gpu.activity().throttle_reasons); });
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(reasons, gpu.activity().throttle_reasons); });
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned* kib_per_s) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (counter >= NVML_PCIE_UTIL_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
    return give(kib_per_s, gpu.load() * (counter == NVML_PCIE_UTIL_TX_BYTES ? kPcieTxMibPerS : kPcieRxMibPerS) * 1024);
  });
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give(generation, gpu.card().pcie_generation.all_or_nothing(gpu.load()));
  });
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(generation, gpu.card().pcie_generation.busy); });
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* lanes) {
  return on_gpu(__func__, device,
                [&](const Gpu& gpu) { return give(lanes, gpu.spec().pcie_lanes.value_or(kPcieLanes)); });
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned* lanes) {
  return on_gpu(__func__, device, [&](const Gpu&) { return give(lanes, kPcieLanes); });
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* active) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (gpu.card().nvlinks == 0) return NVML_ERROR_NOT_SUPPORTED;
    return link < gpu.card().nvlinks ? give(active, NVML_FEATURE_ENABLED) : NVML_ERROR_INVALID_ARGUMENT;
  });
}
