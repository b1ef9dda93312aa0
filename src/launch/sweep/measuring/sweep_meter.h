#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "launch/run/occupancy_reader.h"
#include "launch/run/overuse_watcher.h"
#include "launch/sweep/journal/folder.h"
#include "launch/sweep/measuring/job_meter.h"
#include "launch/sweep/measuring/memory_forecast.h"

namespace gpuvane {

// Measures all the running jobs of a launcher, from the same readings of the cards by which it places them. It says
// when the next sample is due, and for --mem auto what a job is likely to need.
class SweepMeter {
 public:
  // The folder and the reader must outlive it. `warn` is told of a job that takes more than it reserved.
  SweepMeter(const SweepFolder& folder, OccupancyReader& occupancy, bool learns_memory,
             std::function<void(const std::string&)> warn)
      : folder_(folder), occupancy_(occupancy), learns_memory_(learns_memory), warn_(std::move(warn)) {}

  // For a job that starts now. `before` are its slots as they were until now.
  void begin(JobNumber job, std::span<const GpuSlot> before);
  // For a job that an earlier launcher started.
  void adopt(JobNumber job) { add(job, JobMeter(now())); }
  // Stops measuring a job that is no longer alive, and gives what it used.
  JobUsage finish(JobNumber job);

  bool is_sample_recent() const { return now() - last_sample_ < shortest_period(); }
  SteadyTime next_sample() const;
  Result<> sample() {
    return occupancy_.refresh().map([&] { take_readings(); });
  }
  // Credits the running jobs with what the last refresh of the occupancy showed.
  void take_readings();

  // Takes a job's peak from the journal, if it has succeeded.
  void learn_memory(JobNumber number);
  // Gives nothing until a job has succeeded.
  std::optional<double> expected_peak_mib(JobNumber job) const;

 private:
  struct MeasuredJob {
    JobMeter meter;
    JobTraits traits;  // with --mem auto
    std::optional<OveruseWatcher> overuse;
  };

  void add(JobNumber job, JobMeter meter);
  Duration shortest_period() const;
  SteadyTime now() const { return folder_.context().steady(); }

  const SweepFolder& folder_;
  OccupancyReader& occupancy_;
  bool learns_memory_;
  std::function<void(const std::string&)> warn_;
  std::map<JobNumber, MeasuredJob> jobs_;
  CardEnergy energy_;
  MemoryForecast forecast_;
  SteadyTime last_sample_;
  SteadyTime last_start_;
};

}  // namespace gpuvane
