#pragma once

#include <array>

#include "report/charts/chart.h"

namespace gpuvane::charts {

// A metric that gets a chart.
struct Topic {
  std::string_view id;  // also the class of its colour in chart.css
  std::string_view title;
  std::string_view unit;
  Series GpuSeries::* series = nullptr;  // null if the lanes are made some other way
  std::optional<double> GpuSeries::* limit = nullptr;
  std::string_view limit_name;
  bool reads_peak = false;  // whether a lane's readout is its peak instead of its mean
  bool starts_at_zero = true;
  int tallest_lane = 80;
  int room = 240;  // pixels that the lanes share
};

inline constexpr Topic kUtilization{.id = "utilization",
                                    .title = "Utilization",
                                    .unit = "%",
                                    .series = &GpuSeries::utilization_percent,
                                    .tallest_lane = 112,
                                    .room = 256};
inline constexpr Topic kMemory{.id = "memory",
                               .title = "Memory",
                               .unit = "MiB",
                               .series = &GpuSeries::memory_mib,
                               .limit = &GpuSeries::memory_total_mib,
                               .limit_name = "Card total",
                               .reads_peak = true,
                               .tallest_lane = 152,
                               .room = 352};
inline constexpr Topic kGrowth{
    .id = "growth", .title = "Memory growth, close up", .unit = "MiB", .starts_at_zero = false};
inline constexpr Topic kAllocator{
    .id = "allocator", .title = "Allocated and reserved", .unit = "MiB", .tallest_lane = 128, .room = 320};
inline constexpr Topic kMemoryLines{
    .id = "memory-lines", .title = "Live tensors by line", .unit = "MiB", .tallest_lane = 152, .room = 352};
inline constexpr Topic kPower{.id = "power",
                              .title = "Power",
                              .unit = "W",
                              .series = &GpuSeries::power_w,
                              .limit = &GpuSeries::power_limit_w,
                              .limit_name = "Limit",
                              .room = 176};
inline constexpr Topic kTemperature{.id = "temperature",
                                    .title = "Temperature",
                                    .unit = "°C",
                                    .series = &GpuSeries::temperature_c,
                                    .reads_peak = true,
                                    .starts_at_zero = false,
                                    .room = 160};
inline constexpr Topic kJobCpu{
    .id = "job-cpu", .title = "Job CPU (100% is one core)", .unit = "%", .limit_name = "Allowed", .tallest_lane = 112};
inline constexpr Topic kJobMemory{
    .id = "job-memory", .title = "Job host memory", .unit = "MiB", .limit_name = "Limit", .reads_peak = true};
inline constexpr Topic kHostCpu{.id = "cpu", .title = "Host CPU", .unit = "%"};
inline constexpr std::array kGpuTopics{kUtilization, kMemory, kPower, kTemperature};

// A lane with one trace.
Lane lane_of(const Topic& topic, std::string label, const Series& series);

// Fits a scale to the lanes and adds their chart, unless none of them has a reading.
void add_chart(ChartSet& set, const Topic& topic, std::vector<Lane> lanes, std::vector<LegendEntry> legend = {});

}  // namespace gpuvane::charts
