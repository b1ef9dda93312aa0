#include "report/charts/job_charts.h"

#include "base/units.h"
#include "report/charts/topic.h"

namespace gpuvane::charts {
namespace {

void add_job_cpu_chart(ChartSet& set, const JobSeries& job) {
  const Bucket all = job.cpu_percent.whole();
  if (!all.known()) return;
  Lane lane{.label = "Job", .readout = "avg " + with_unit(all.mean(), "%"), .limit = job.cpu_limit_percent};
  std::vector<LegendEntry> legend;
  const auto add = [&](Trace::Shape shape, const std::string& name, const std::string& color, const Series& series) {
    if (series.whole().high <= 0) return;
    lane.traces.push_back({.shape = shape, .name = name, .color = color, .series = series});
    legend.push_back({color, name});
  };
  add(Trace::Shape::layer, "Ranks", palette_color(0), job.rank_percent);
  add(Trace::Shape::layer, "Loader workers", palette_color(1), job.worker_percent);
  add(Trace::Shape::layer, "Other processes", "minor", job.other_percent);
  add(Trace::Shape::line, "Queued for a core", "queued", job.queued_percent);
  lane.traces.push_back({.name = "Running", .color = "total", .series = job.cpu_percent});
  add_chart(set, kJobCpu, {std::move(lane)}, std::move(legend));
}

}  // namespace

void add_job_charts(ChartSet& set, const JobSeries& job, std::vector<Flag> memory_flags) {
  add_job_cpu_chart(set, job);
  Lane memory = lane_of(kJobMemory, "Job", job.memory_mib);
  memory.limit = job.memory_limit_mib;
  memory.flags = std::move(memory_flags);
  add_chart(set, kJobMemory, {std::move(memory)});
}

}  // namespace gpuvane::charts
