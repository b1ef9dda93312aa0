#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/stats/job_rates.h"
#include "model/run.h"
#include "report/charts/allocator_series.h"
#include "report/charts/series.h"

namespace gpuvane::charts {

// One process's memory on one GPU.
struct ProcessSeries {
  int pid = 0;
  std::shared_ptr<const ProcessIdentity> identity;
  double peak_mib = 0;
  Series memory_mib;
};

struct GpuSeries {
  Series utilization_percent;
  Series memory_mib;
  Series power_w;
  Series temperature_c;
  std::optional<double> memory_total_mib;
  std::optional<double> power_limit_w;
  std::vector<ProcessSeries> processes;  // the largest only, in the order in which they came
};

// The host's side of a job. In its use of the CPU, 100 is one core.
struct JobSeries {
  Series cpu_percent;
  Series rank_percent;  // this and the next two add up to that
  Series worker_percent;
  Series other_percent;
  Series queued_percent;
  Series memory_mib;
  std::optional<double> cpu_limit_percent;
  std::optional<double> memory_limit_mib;
};

// A phase, which lasts from one mark to the next.
struct Stretch {
  std::string name;
  double from = 0;
  double to = 0;
};

// What the charts need of a run.
struct RunSeries {
  TimeAxis axis;
  std::optional<Duration> origin;  // the first frame's `elapsed`; without one, positions count samples
  std::map<int, GpuSeries> gpus;
  std::map<int, AllocatorSeries> allocators;  // by GPU
  Series host_cpu_percent;
  JobSeries job;
  std::vector<Stretch> phases;  // the longest only, in order

  double position_of(const SamplePosition& moment) const;
};

// Gathers a run of any length in one pass and bounded memory.
class Collector final : public FrameSink {
 public:
  void add(const Frame& frame) override;

  // Call once, after the last frame.
  RunSeries finish();

 private:
  void make_room();
  void begin_phase(const Mark& mark);

  Timeline timeline_;
  JobRates job_rates_{450ms};
  AllocatorCollector allocators_;
  RunSeries run_;
};

}  // namespace gpuvane::charts
