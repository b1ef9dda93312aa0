// Profiling metrics. Each is a fixed multiple of the mean work between two samples, but for the graphics
// engine's, which counts any kernel.

#include <algorithm>
#include <array>
#include <span>

#include "model/rates.h"
#include "nvml/call.h"

using namespace sim;

// NOLINTNEXTLINE(readability-identifier-naming): nvml.h declares it
struct nvmlGpmSample_st {
  std::optional<unsigned> gpu;  // empty until the sample is taken
  std::optional<unsigned> gpu_instance;
  double time = 0;
  Usage usage;
};

namespace {

// nvml.h does not say what a driver gives for samples that are closer than this, so INVALID_ARGUMENT is a guess.
constexpr double kShortestIntervalS = 0.1;

struct Metric {
  unsigned id;
  double at_full_load;
  bool needs_nvlink = false;
};

constexpr auto kMetrics = std::to_array<Metric>({
    {NVML_GPM_METRIC_GRAPHICS_UTIL, 100},
    {NVML_GPM_METRIC_SM_UTIL, 90},
    {NVML_GPM_METRIC_SM_OCCUPANCY, 35},
    {NVML_GPM_METRIC_INTEGER_UTIL, 15},
    {NVML_GPM_METRIC_ANY_TENSOR_UTIL, 75},
    {NVML_GPM_METRIC_DFMA_TENSOR_UTIL, 5},
    {NVML_GPM_METRIC_HMMA_TENSOR_UTIL, 60},
    {NVML_GPM_METRIC_IMMA_TENSOR_UTIL, 10},
    {NVML_GPM_METRIC_DRAM_BW_UTIL, 45},
    {NVML_GPM_METRIC_FP64_UTIL, 20},
    {NVML_GPM_METRIC_FP32_UTIL, 50},
    {NVML_GPM_METRIC_FP16_UTIL, 28},
    {NVML_GPM_METRIC_PCIE_TX_PER_SEC, kPcieTxMibPerS},
    {NVML_GPM_METRIC_PCIE_RX_PER_SEC, kPcieRxMibPerS},
    {NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, kNvlinkTxMibPerS, true},
    {NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, kNvlinkRxMibPerS, true},
});

nvmlReturn_t take_sample(const Gpu& gpu, std::optional<unsigned> gpu_instance, nvmlGpmSample_t sample) {
  if (!gpu.card().gpm) return NVML_ERROR_NOT_SUPPORTED;
  if (gpu_instance && std::ranges::count(gpu.card().mig_devices, *gpu_instance, &MigDevice::gpu_instance) == 0) {
    return NVML_ERROR_INVALID_ARGUMENT;
  }
  const Activity activity = gpu.activity();
  const Usage& usage = gpu_instance ? activity.gpu_instances[*gpu_instance] : activity.whole;
  return give(sample, nvmlGpmSample_st{gpu.spec().index, gpu_instance, activity.time, usage});
}

nvmlReturn_t compute_metrics(nvmlGpmMetricsGet_t& query) {
  if (query.version != NVML_GPM_METRICS_GET_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (!query.sample1 || !query.sample2 || query.numMetrics > NVML_GPM_METRIC_MAX) return NVML_ERROR_INVALID_ARGUMENT;
  const nvmlGpmSample_st& first = *query.sample1;
  const nvmlGpmSample_st& second = *query.sample2;
  const bool same_source = first.gpu && first.gpu == second.gpu && first.gpu_instance == second.gpu_instance;
  if (!same_source || second.time - first.time <= kShortestIntervalS) return NVML_ERROR_INVALID_ARGUMENT;

  const double load = (second.usage.busy_s - first.usage.busy_s) / (second.time - first.time);
  const double work = (second.usage.worked_s - first.usage.worked_s) / (second.time - first.time);
  const bool has_nvlink = gpu_at(*first.gpu).card().nvlinks > 0;
  for (nvmlGpmMetric_t& entry : std::span(query.metrics, query.numMetrics)) {
    const auto metric = std::ranges::find(kMetrics, entry.metricId, &Metric::id);
    const bool supported = metric != kMetrics.end() && (has_nvlink || !metric->needs_nvlink);
    entry.nvmlReturn = supported ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    const double level = entry.metricId == NVML_GPM_METRIC_GRAPHICS_UTIL ? load : work;
    entry.value = supported ? level * metric->at_full_load : NAN;
    entry.metricInfo = {};
  }
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (support == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    if (support->version != NVML_GPM_SUPPORT_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(&support->isSupportedDevice, gpu.card().gpm);
  });
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  return on_system(__func__, [&] { return sample ? give(sample, new nvmlGpmSample_st) : NVML_ERROR_INVALID_ARGUMENT; });
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  return on_system(__func__, [&] {
    if (sample == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    delete sample;
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return take_sample(gpu, std::nullopt, sample); });
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpu_instance, nvmlGpmSample_t sample) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return take_sample(gpu, gpu_instance, sample); });
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* query) {
  return on_system(__func__, [&] { return query ? compute_metrics(*query) : NVML_ERROR_INVALID_ARGUMENT; });
}
