#include "backends/nvml/gpm.h"

#include <cmath>
#include <memory>
#include <thread>
#include <utility>

namespace gpuvane::nvml {
namespace {

// NVML wants "more than 100 ms" between samples.
constexpr Duration kShortestWindow = 105ms;

// NVML already reports these in gpuvane's units, which are percent and MiB/s.
constexpr auto kGpmFields = std::to_array<std::pair<Field, GpmId>>({
    {Field::graphics_active_percent, GpmId::graphics},
    {Field::sm_active_percent, GpmId::sm},
    {Field::sm_occupancy_percent, GpmId::sm_occupancy},
    {Field::tensor_active_percent, GpmId::any_tensor},
    {Field::dram_active_percent, GpmId::dram_bandwidth},
    {Field::fp64_active_percent, GpmId::fp64},
    {Field::fp32_active_percent, GpmId::fp32},
    {Field::fp16_active_percent, GpmId::fp16},
    {Field::integer_active_percent, GpmId::integer},
    {Field::tensor_imma_active_percent, GpmId::imma_tensor},
    {Field::tensor_hmma_active_percent, GpmId::hmma_tensor},
    {Field::tensor_dfma_active_percent, GpmId::dfma_tensor},
    {Field::pcie_tx_mean_mib_per_s, GpmId::pcie_tx},
    {Field::pcie_rx_mean_mib_per_s, GpmId::pcie_rx},
    {Field::nvlink_tx_mib_per_s, GpmId::nvlink_tx},
    {Field::nvlink_rx_mib_per_s, GpmId::nvlink_rx},
});

}  // namespace

FieldSet gpm_fields() {
  FieldSet fields;
  for (const auto& [field, id] : kGpmFields) fields.insert(field);
  return fields;
}

GpmSampler::~GpmSampler() {
  for (GpmSample sample : {earlier_, later_}) {
    if (sample != nullptr) api_.nvmlGpmSampleFree(sample);
  }
}

Status GpmSampler::prime(ReadSession& session) {
  if (earlier_time_) return Status::ok;
  GpmSupport support;
  Status status = session.check(api_.nvmlGpmQueryDeviceSupport(session.gpu, &support));
  if (status == Status::ok) status = support.is_supported != 0 ? take(session, earlier_) : Status::not_supported;
  if (status == Status::ok) earlier_time_ = session.clock.steady();
  has_answered_ = false;
  return status;
}

void GpmSampler::read(ReadSession& session, Metrics& metrics) {
  Status status = prime(session);
  if (status == Status::ok) {
    const Duration too_early_by = *earlier_time_ + kShortestWindow - session.clock.steady();
    if (too_early_by > 0s && has_answered_) return;
    std::this_thread::sleep_for(too_early_by);
    status = take(session, later_);
  }
  if (status != Status::ok) {
    earlier_time_.reset();
    return metrics.set_unknown(gpm_fields(), status);
  }
  earlier_time_ = session.clock.steady();
  has_answered_ = true;
  compute(session, metrics);
  std::swap(earlier_, later_);
}

Status GpmSampler::take(ReadSession& session, GpmSample& sample) {
  if (sample == nullptr) {
    if (const Return code = api_.nvmlGpmSampleAlloc(&sample); code != Return::success) return session.check(code);
  }
  return session.check(gpu_instance_ ? api_.nvmlGpmMigSampleGet(session.gpu, *gpu_instance_, sample)
                                     : api_.nvmlGpmSampleGet(session.gpu, sample));
}

void GpmSampler::compute(ReadSession& session, Metrics& metrics) {
  const auto request = std::make_unique<GpmMetrics>();
  request->earlier = earlier_;
  request->later = later_;
  for (const auto& [field, id] : kGpmFields) request->metrics[request->count++].id = id;

  const Return code = api_.nvmlGpmMetricsGet(request.get());
  for (std::size_t i = 0; i < kGpmFields.size(); ++i) {
    const GpmMetric& metric = request->metrics[i];
    Return result = code == Return::success ? metric.result : code;
    if (result == Return::success && !std::isfinite(metric.value)) result = Return::no_data;
    metrics.set(kGpmFields[i].first, session.value(result, metric.value));
  }
}

}  // namespace gpuvane::nvml
