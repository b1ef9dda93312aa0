#include "report/charts/allocator_series.h"

#include <algorithm>

#include "analysis/job/job_processes.h"
#include "analysis/job/probe_totals.h"

namespace gpuvane::charts {
namespace {

constexpr std::size_t kMostAllocatorsPerGpu = 64;
constexpr std::size_t kMostLinesPerGpu = 24;
constexpr Duration kLongestHeldReading = 1min;
constexpr double kLargestDrawnMib = 1e12;

void add_mib(Series& series, std::size_t slot, std::optional<double> mib) {
  if (mib && *mib < kLargestDrawnMib) series.add(slot, Bucket::of(*mib));
}

void add_to_sum(std::optional<double>& sum, std::optional<double> mib) {
  if (mib) sum = sum.value_or(0) + *mib;
}

void make_room_for(std::vector<LineSeries>& kept, const StackFrame& where, double mib) {
  if (std::ranges::find(kept, where, &LineSeries::where) != kept.end()) return;
  if (kept.size() == kMostLinesPerGpu) {
    const auto smallest = std::ranges::min_element(kept, {}, &LineSeries::peak_mib);
    if (smallest->peak_mib >= mib) return;
    kept.erase(smallest);
  }
  kept.push_back({.where = where, .peak_mib = mib});
}

}  // namespace

void AllocatorSeries::regroup(const Grouping& grouping) {
  for (Series* series : {&allocated_mib, &reserved_mib, &fragmented_mib, &listed_mib}) series->regroup(grouping);
  for (LineSeries& line : lines) line.mib.regroup(grouping);
}

void AllocatorCollector::add(const SamplePosition& now, const Frame& frame, std::size_t slot,
                             std::map<int, AllocatorSeries>& by_gpu) {
  if (!frame.probe) return;
  const Duration time = now.nominal_elapsed();
  for (auto& [gpu, processes] : latest_) {
    std::erase_if(processes, [&](const Latest& process) {
      const bool is_gone = frame.job && find_process(*frame.job, process.reading.pid) == nullptr;
      return is_gone || now.after_gap || time - process.time > kLongestHeldReading;
    });
  }
  for (const AllocatorReading& reading : frame.probe->allocators) {
    if (const auto gpu = card_of(reading, frame.gpus)) take(time, reading, *gpu);
  }
  for (const DeviceSample& sample : frame.gpus) {
    const auto processes = latest_.find(sample.index());
    if (processes != latest_.end() && !processes->second.empty())
      add_card(processes->second, slot, by_gpu[sample.index()]);
  }
}

void AllocatorCollector::take(Duration time, const AllocatorReading& reading, int gpu) {
  std::vector<Latest>& processes = latest_[gpu];
  auto known = std::ranges::find_if(processes, [&](const Latest& process) {
    return process.reading.pid == reading.pid && process.reading.framework == reading.framework;
  });
  if (known == processes.end()) {
    if (processes.size() == kMostAllocatorsPerGpu) return;
    known = processes.emplace(known);
  }
  const auto lines = reading.lines ? reading.lines : known->reading.lines;
  *known = {time, reading, reading.lines ? reading.allocated_mib : known->listed_mib};
  known->reading.lines = lines;
}

void AllocatorCollector::add_card(const std::vector<Latest>& processes, std::size_t slot, AllocatorSeries& series) {
  std::optional<double> allocated;
  std::optional<double> reserved;
  std::optional<double> fragmented;
  std::optional<double> listed;
  std::map<StackFrame, double> by_line;
  for (const auto& [time, reading, listed_mib] : processes) {
    add_to_sum(allocated, reading.allocated_mib);
    add_to_sum(reserved, reading.reserved_mib);
    add_to_sum(fragmented, reading.fragmented_mib);
    if (!reading.lines) continue;
    add_to_sum(listed, listed_mib);
    for (const LineMemory& line : *reading.lines) by_line[line.where] += line.mib;
  }
  add_mib(series.allocated_mib, slot, allocated);
  add_mib(series.reserved_mib, slot, reserved);
  add_mib(series.fragmented_mib, slot, fragmented);
  add_mib(series.listed_mib, slot, listed);
  if (!listed) return;
  for (const auto& [where, mib] : by_line) make_room_for(series.lines, where, mib);
  for (LineSeries& line : series.lines) {
    const auto found = by_line.find(line.where);
    const double mib = found != by_line.end() ? found->second : 0;
    line.peak_mib = std::max(line.peak_mib, mib);
    add_mib(line.mib, slot, mib);
  }
}

}  // namespace gpuvane::charts
