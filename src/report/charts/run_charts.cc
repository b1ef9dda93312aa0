#include "base/units.h"
#include "report/charts/allocator_charts.h"
#include "report/charts/job_charts.h"
#include "report/charts/memory_stack.h"
#include "report/charts/topic.h"

namespace gpuvane::charts {
namespace {

Flag flag_of(const Summary& summary, const RunSeries& series, std::size_t index) {
  const Finding& finding = summary.findings[index];
  return {index + 1, finding.severity, finding.message, series.position_of(finding.span.start),
          series.position_of(finding.span.end)};
}

bool is_marked_on(const Topic& topic, FindingKind kind) {
  if (topic.id == kTemperature.id) return info(kind).chart == FindingKindInfo::Chart::power_and_temperature;
  return topic.id == chart_for(kind);
}

std::vector<Flag> flags_of(const Summary& summary, const RunSeries& series, const Topic& topic,
                           std::optional<int> gpu = std::nullopt) {
  std::vector<Flag> flags;
  for (std::size_t i = 0; i < summary.findings.size(); ++i) {
    const Finding& finding = summary.findings[i];
    // A finding about the whole job is marked in every lane.
    const bool is_about_lane = !finding.gpu || !gpu || finding.gpu == gpu;
    if (is_about_lane && is_marked_on(topic, finding.kind)) flags.push_back(flag_of(summary, series, i));
  }
  std::ranges::stable_sort(flags, {}, &Flag::from);
  return flags;
}

std::vector<LegendEntry> stack_by_process(std::vector<Lane>& lanes, const std::vector<const GpuSeries*>& gpus,
                                          std::size_t slots) {
  const MemoryStack stack(gpus);
  std::vector<LegendEntry> legend = stack.legend();
  if (legend.empty()) return legend;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    lanes[i].traces = stack.layers(*gpus[i], slots);
    lanes[i].traces.push_back({.name = "In use", .color = "total", .series = gpus[i]->memory_mib});
  }
  return legend;
}

// The part of a series whose time slots lie wholly within a finding's span.
Series within(const Series& series, const TimeAxis& axis, const Flag& flag) {
  Series part;
  for (std::size_t i = 0; const Slot& slot : axis.slots()) {
    if (slot.first >= flag.from && slot.last <= flag.to) part.add(i, series.at(i));
    ++i;
  }
  return part;
}

// A slow leak looks flat on the scale of the whole card, so it is shown again on a scale of its own.
void add_growth_chart(ChartSet& set, const Summary& summary, const RunSeries& series) {
  constexpr double kLeastVisibleShare = 0.15;
  if (set.charts.empty() || set.charts.back().id != kMemory.id) return;
  const double least_visible_mib = kLeastVisibleShare * set.charts.back().scale.top();
  std::vector<Lane> lanes;
  for (std::size_t i = 0; i < summary.findings.size(); ++i) {
    const Finding& finding = summary.findings[i];
    // The driver may have seen nothing of a leak of tensors, which the probe's charts show.
    if (finding.kind != FindingKind::memory_leak || !finding.gpu || finding.where) continue;
    const Flag flag = flag_of(summary, series, i);
    const Series leaking = within(series.gpus.at(*finding.gpu).memory_mib, series.axis, flag);
    const Bucket all = leaking.whole();
    if (!all.known() || all.high == all.low || all.high - all.low >= least_visible_mib) continue;
    lanes.push_back({.label = fmt::format("GPU {}", *finding.gpu),
                     .readout = "peak " + with_unit(all.high, kMemory.unit),
                     .traces = {{.name = "In use", .color = std::string(kMemory.id), .series = leaking}},
                     .flags = {flag}});
  }
  std::vector<LegendEntry> legend;
  // A chart with a single lane does not label it, so the legend names the GPU.
  if (lanes.size() == 1) legend.push_back({std::string(kMemory.id), lanes[0].label});
  add_chart(set, kGrowth, std::move(lanes), std::move(legend));
}

// The cards that the job used, or may have. If it used none, they are all there is to show.
std::vector<int> drawn_gpus(const Summary& summary) {
  std::vector<int> indices;
  for (const GpuSummary* gpu : summary.covered_gpus()) indices.push_back(gpu->device.index);
  return indices.empty() ? summary.gpu_indices() : indices;
}

}  // namespace

ChartSet chart_run(const Summary& summary, const RunSeries& series) {
  ChartSet set{.is_timed = series.origin.has_value(), .axes = {series.axis}, .phases = series.phases};
  const std::vector<int> drawn = drawn_gpus(summary);
  for (const Topic& topic : kGpuTopics) {
    std::vector<Lane> lanes;
    std::vector<const GpuSeries*> gpus;
    for (const int index : drawn) {
      const GpuSeries& gpu = *gpus.emplace_back(&series.gpus.at(index));
      Lane& lane = lanes.emplace_back(lane_of(topic, fmt::format("GPU {}", index), gpu.*topic.series));
      if (topic.limit != nullptr) lane.limit = gpu.*topic.limit;
      lane.flags = flags_of(summary, series, topic, index);
    }
    std::vector<LegendEntry> legend;
    if (topic.id == kMemory.id) legend = stack_by_process(lanes, gpus, series.axis.slots().size());
    if (lanes.size() == 1 && summary.gpus.size() > 1 && legend.empty())
      legend.push_back({std::string(topic.id), lanes[0].label});
    add_chart(set, topic, std::move(lanes), std::move(legend));
    if (topic.id != kMemory.id) continue;
    add_growth_chart(set, summary, series);
    add_allocator_charts(set, summary, series, [&](int gpu) { return flags_of(summary, series, kMemory, gpu); });
  }
  add_job_charts(set, series.job, flags_of(summary, series, kJobMemory));
  add_chart(set, kHostCpu, {lane_of(kHostCpu, "All cores", series.host_cpu_percent)});
  return set;
}

std::string_view chart_for(FindingKind kind) {
  switch (info(kind).chart) {
    case FindingKindInfo::Chart::host_memory:
      return kJobMemory.id;
    case FindingKindInfo::Chart::memory:
      return kMemory.id;
    case FindingKindInfo::Chart::power_and_temperature:
      return kPower.id;
    case FindingKindInfo::Chart::utilization:
      break;
  }
  return kUtilization.id;
}

}  // namespace gpuvane::charts
