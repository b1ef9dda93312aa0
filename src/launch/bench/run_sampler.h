#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/job/job_reader.h"
#include "engine/watch.h"
#include "launch/bench/card_meter.h"
#include "launch/placement/candidates.h"

namespace gpuvane {

inline constexpr Duration kRunSamplePeriod = 25ms;

// What one run used. Of several cards, it has the greatest peak, the sum of the energy and the mean utilization.
struct RunUse : CardUse {
  double host_mib = 0;  // of all its processes together, or 0 if it was too short for a reading
};

// Samples the cards of a benchmark and the processes of each run, on a thread of its own.
class RunSampler {
 public:
  // `runner` is the pid of the commands' parent, which the engine must know as their supervisor. The engine must
  // outlive the sampler.
  static Result<std::unique_ptr<RunSampler>> start(Engine& engine, const Assignment& assignment, int runner);

  // These are called just before a run starts, once its pid is known, and just after it ends.
  void begin();
  void follow(int shell_pid);
  Result<RunUse> end(Duration run_time);

  // Whether a run that started now would be undisturbed.
  bool is_quiet();

 private:
  RunSampler(Engine& engine, const Assignment& assignment, int runner);

  Frame sample_between_runs(Duration patience);
  void add(const Frame& frame);
  std::optional<double> read_host_mib(int shell_pid);

  const Clock& clock_;
  int runner_;
  Sampler quick_sampler_;
  Sampler listing_sampler_;

  std::mutex mutex_;               // guards the next four
  std::vector<CardMeter> meters_;  // in the order of the frames' GPUs
  std::optional<WallTime> began_;
  int shell_pid_ = 0;
  double host_mib_ = 0;

  // Only the watch's thread uses these three.
  std::unique_ptr<JobReader> job_;
  int job_pid_ = 0;
  SteadyTime next_job_read_;

  std::unique_ptr<Watch> watch_;  // last, so that its thread ends first
};

}  // namespace gpuvane
