#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "engine/job/job_reader.h"
#include "model/frame.h"

namespace gpuvane {

// Adds a job's processes to the frames of a Watch.
class JobWatch {
 public:
  JobWatch(const std::string& root, JobOptions options, Duration period)
      : reader_(root, std::move(options)), period_(period) {}

  // Frames that follow each other closely share one sample. A frame gets none if the job cannot be read in time.
  void add_job(Frame& frame, const std::stop_token& stop);

  JobOutcome finish() { return {.metrics = reader_.read_oom_kills()}; }

 private:
  void note_memory_without_job(const DeviceSample& gpu);
  bool may_hold_job(const DeviceSample& gpu) const;
  bool is_waiting_or_stuck(const DeviceSample& gpu);

  JobReader reader_;
  Duration period_;
  std::shared_ptr<const JobSample> latest_;
  SteadyTime next_read_;
  SteadyTime stacks_until_;
  std::map<int, double> highest_power_w_;  // by GPU
  std::map<int, double> without_job_mib_;  // by GPU; 0 if the job was there from the first
};

}  // namespace gpuvane
