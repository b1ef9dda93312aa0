#pragma once

// Records a sweep's jobs inside its launcher. One sample of the cards serves all the jobs, and it shares the launcher's
// lists of processes, so recording asks no more of the driver for a hundred jobs than for one. Each job's frames are
// those that a monitor of its own would take, and any command that reads recordings takes the files.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/sampler.h"
#include "host/load_meter.h"
#include "launch/ancestry_cache.h"
#include "launch/sweep/journal/folder.h"
#include "model/run.h"

namespace gpuvane {

// How a run ended, by the journal's record of a job's end.
RunEnd run_end_of(const JobEnd& end);

class JobRecorder {
 public:
  // The folder and the engine must outlive it. `warn` is told of the first file that cannot be written.
  JobRecorder(const SweepFolder& folder, Engine& engine, std::function<void(const std::string&)> warn);
  ~JobRecorder();

  // Begins the recording of a job that is about to start, and has no file from an earlier attempt. `before` has a
  // fresh reading of its cards.
  void begin(JobNumber job, std::span<const std::string> command, std::span<const int> gpus, const Frame& before);

  // Goes on with the recording of a job that an earlier launcher started, unless a monitor records it.
  void adopt(JobNumber job);

  // When sample() is next worth calling, if at all.
  std::optional<SteadyTime> next_sample() const;
  void sample();

  // Call it once the journal has the job's end. If it has none, the job never started.
  void finish(JobNumber job, const std::optional<JobEnd>& end);

 private:
  class Recording;

  Frame read_cards();
  bool is_of_job(const Process& process, JobNumber job);
  Frame frame_for(JobNumber job, Recording& recording, const Frame& all);
  // A sample that is not regular goes only to the jobs on whose cards it shows a fault.
  void add_to_all(const Frame& all, bool is_regular);
  void watch_processes(JobNumber job, Recording& recording) const;
  Recording& open(JobNumber job, std::span<const std::string> command, std::span<const int> gpus);

  const SweepFolder& folder_;
  Engine& engine_;
  std::function<void(const std::string&)> warn_;
  LoadMeter load_;
  std::set<int> gpus_;  // all that a job has been given
  std::optional<Sampler> sampler_;
  AncestryCache ancestries_;
  std::map<JobNumber, std::unique_ptr<Recording>> recordings_;
  SteadyTime last_sample_;
  SteadyTime last_start_;
};

}  // namespace gpuvane
