#include "report/compare/comparison_charts.h"

#include <algorithm>

#include "report/charts/topic.h"

namespace gpuvane::charts {
namespace {

Series memory_of_job(const GpuSeries& gpu, std::size_t slots) {
  Series job;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const Bucket card = gpu.memory_mib.at(slot);
    if (!card.known()) continue;
    Bucket sum{.low = 0, .high = 0, .count = card.count};
    for (const ProcessSeries& process : gpu.processes) {
      const Bucket held = process.memory_mib.at(slot);
      if (!held.known() || !is_of_command(process.identity)) continue;
      sum.low += held.count == card.count ? held.low : 0;
      sum.high += held.high;
      sum.sum += held.sum;
    }
    // Processes that took turns within a slot did not hold their memory at once.
    sum.high = std::max(std::min(sum.high, card.high), static_cast<float>(sum.mean()));
    job.add(slot, sum);
  }
  return job;
}

void add_host_memory_overlay(ChartSet& set, std::span<const ChartedRun> drawn) {
  Lane lane{.label = "Job"};
  std::vector<LegendEntry> legend;
  for (std::size_t axis = 0; axis < drawn.size(); ++axis) {
    const ChartedRun& run = drawn[axis];
    lane.traces.push_back({Trace::Shape::line, run.name, palette_color(axis), axis, run.series->job.memory_mib});
    legend.push_back({palette_color(axis), run.name});
  }
  add_chart(set, kJobMemory, {std::move(lane)}, std::move(legend));
}

// The run's own charts have its findings in the right places, and their lanes are in the same order.
void copy_flags(ChartSet& set, const ChartedRun& run, std::size_t findings_before) {
  if (run.summary->findings.empty()) return;
  for (const Chart& own : chart_run(*run.summary, *run.series).charts) {
    const auto shared = std::ranges::find(set.charts, own.id, &Chart::id);
    if (shared == set.charts.end()) continue;
    for (std::size_t n = 0; n < std::min(own.lanes.size(), shared->lanes.size()); ++n) {
      std::vector<Flag>& flags = shared->lanes[n].flags;
      for (Flag flag : own.lanes[n].flags) {
        flag.number += findings_before;
        flags.push_back(std::move(flag));
      }
      std::ranges::stable_sort(flags, {}, &Flag::from);
    }
  }
}

}  // namespace

ChartSet chart_comparison(std::span<const ChartedRun> runs, Whose memory) {
  const auto is_timed = [](const ChartedRun& run) { return run.series->origin.has_value(); };
  const bool has_times = std::ranges::any_of(runs, is_timed);
  std::vector<RunSeries> copies;
  copies.reserve(runs.size());
  std::vector<ChartedRun> drawn;
  for (const ChartedRun& run : runs) {
    if (is_timed(run) != has_times) continue;
    drawn.push_back(run);
    if (memory != Whose::job) continue;
    RunSeries& copy = copies.emplace_back(*run.series);
    for (auto& [index, gpu] : copy.gpus) gpu.memory_mib = memory_of_job(gpu, copy.axis.slots().size());
    drawn.back().series = &copy;
  }

  ChartSet set = overlay_runs(drawn);
  for (Chart& chart : set.charts) {
    if (chart.id == kMemory.id && memory == Whose::job) chart.title = "Memory of the job";
  }
  add_host_memory_overlay(set, drawn);
  for (std::size_t axis = 0; axis < drawn.size(); ++axis) {
    if (const auto& phases = drawn[axis].series->phases; !phases.empty())
      set.phase_rows.push_back({drawn[axis].name, palette_color(axis), phases});
  }
  std::size_t findings_before = 0;
  for (const ChartedRun& run : runs) {
    if (is_timed(run) == has_times) copy_flags(set, run, findings_before);
    findings_before += run.summary->findings.size();
  }
  return set;
}

}  // namespace gpuvane::charts
