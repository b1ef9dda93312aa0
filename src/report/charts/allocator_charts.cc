#include "report/charts/allocator_charts.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "report/charts/topic.h"

namespace gpuvane::charts {
namespace {

constexpr std::size_t kMostDrawnLines = 6;
constexpr std::size_t kLongestLineName = 48;

std::string line_name(const StackFrame& where) { return ellipsize(describe_frame(where), kLongestLineName); }

Lane gpu_lane(int gpu, const Series& read_out) {
  return {.label = fmt::format("GPU {}", gpu), .readout = "peak " + with_unit(read_out.whole().high, "MiB")};
}

// The lines that findings name, and then those that held the most over the run. They are stacked in this order, so that
// a leak lies on the flat bottom of the chart.
std::vector<StackFrame> choose_lines(const Summary& summary, const RunSeries& series) {
  struct Weight {
    bool is_named = false;
    double sum = 0;
    double peak_sum = 0;  // what the sum would be had it always been at its peak
  };
  std::map<StackFrame, Weight> weights;
  for (const auto& [gpu, allocator] : series.allocators) {
    const auto samples = static_cast<double>(allocator.listed_mib.whole().count);
    for (const LineSeries& line : allocator.lines) {
      weights[line.where].sum += line.mib.whole().sum;
      weights[line.where].peak_sum += line.peak_mib * samples;
    }
  }
  for (const Finding& finding : summary.findings) {
    const auto named =
        finding.memory_lines.empty() ? weights.end() : weights.find(finding.memory_lines[0].memory.where);
    if (named != weights.end()) named->second.is_named = true;
  }
  std::vector<StackFrame> lines;
  for (const auto& [where, weight] : weights) {
    if (weight.sum > 0) lines.push_back(where);
  }
  std::ranges::stable_sort(lines, std::greater(), [&](const StackFrame& where) {
    return std::pair(weights[where].is_named, weights[where].sum);
  });
  lines.resize(std::min(lines.size(), kMostDrawnLines));
  // A line that comes and goes with each step would shake all that lie on it.
  std::ranges::stable_sort(lines, std::greater(), [&](const StackFrame& where) {
    return std::pair(weights[where].is_named, weights[where].sum / weights[where].peak_sum);
  });
  return lines;
}

// A layer for each of the lines, and one for the rest.
std::vector<Trace> line_layers(const AllocatorSeries& allocator, const std::vector<StackFrame>& lines,
                               std::size_t slots) {
  std::vector<Trace> layers;
  std::vector<const Series*> sources;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto line = std::ranges::find(allocator.lines, lines[i], &LineSeries::where);
    if (line == allocator.lines.end()) continue;
    sources.push_back(&line->mib);
    layers.push_back({.shape = Trace::Shape::layer, .name = line_name(lines[i]), .color = palette_color(i)});
  }
  layers.push_back({.shape = Trace::Shape::layer, .name = "Other tensors", .color = "rest"});
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const Bucket all = allocator.listed_mib.at(slot);
    if (!all.known()) continue;
    double rest = all.sum;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      layers[i].series.add(slot, {.sum = sources[i]->at(slot).sum, .count = all.count});
      rest -= sources[i]->at(slot).sum;
    }
    layers.back().series.add(slot, {.sum = std::max(rest, 0.0), .count = all.count});
  }
  return layers;
}

void add_lines_chart(ChartSet& set, const Summary& summary, const RunSeries& series) {
  const std::vector<StackFrame> lines = choose_lines(summary, series);
  if (lines.empty()) return;
  std::vector<Lane> lanes;
  for (const auto& [gpu, allocator] : series.allocators) {
    if (allocator.listed_mib.empty()) continue;
    Lane& lane = lanes.emplace_back(gpu_lane(gpu, allocator.listed_mib));
    lane.traces = line_layers(allocator, lines, series.axis.slots().size());
    lane.traces.push_back({.name = "Allocated", .color = "total", .series = allocator.listed_mib});
  }
  std::vector<LegendEntry> legend;
  legend.reserve(lines.size() + 1);
  for (const StackFrame& where : lines) legend.push_back({palette_color(legend.size()), line_name(where)});
  legend.push_back({"rest", "Other tensors"});
  add_chart(set, kMemoryLines, std::move(lanes), std::move(legend));
}

}  // namespace

void add_allocator_charts(ChartSet& set, const Summary& summary, const RunSeries& series,
                          const std::function<std::vector<Flag>(int gpu)>& flags_of) {
  std::vector<Lane> lanes;
  std::vector<LegendEntry> legend;
  for (const auto& [gpu, allocator] : series.allocators) {
    if (allocator.allocated_mib.empty()) continue;
    Lane& lane = lanes.emplace_back(gpu_lane(gpu, allocator.allocated_mib));
    lane.flags = flags_of(gpu);
    const auto add = [&](Trace::Shape shape, const std::string& name, const std::string& color, const Series& mib) {
      if (mib.empty()) return;
      lane.traces.push_back({.shape = shape, .name = name, .color = color, .series = mib});
      if (std::ranges::count(legend, name, &LegendEntry::text) == 0) legend.push_back({color, name});
    };
    add(Trace::Shape::line, "Reserved", "total", allocator.reserved_mib);
    add(Trace::Shape::line, "Fragmented", palette_color(1), allocator.fragmented_mib);
    add(Trace::Shape::area, "Allocated", std::string(kMemory.id), allocator.allocated_mib);
  }
  add_chart(set, kAllocator, std::move(lanes), std::move(legend));
  add_lines_chart(set, summary, series);
}

}  // namespace gpuvane::charts
