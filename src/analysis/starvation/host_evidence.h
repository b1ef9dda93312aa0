#pragma once

// What a job did on the host during some stretches of time, as far as it can explain why a card waited.
//
// Utilization trails the truth by up to a second, so the moments at which the card waited cannot be matched with those
// at which the host was looked at. The evidence is therefore gathered over whole stretches, and cause.h compares shares
// of time. A "look" is one process in one sample.

#include <cstddef>
#include <optional>
#include <span>

#include "analysis/findings/detector.h"
#include "analysis/job/job_processes.h"
#include "analysis/starvation/line_tally.h"

namespace gpuvane {

// The looks that found a process in one kind of activity.
struct Looks {
  double count = 0;
  LineTally lines;
  std::optional<ProcessRef> process;  // the latest

  void add(const JobProcess& seen);
  Looks& operator+=(const Looks& other);
};

// The looks at the threads that work, or should.
struct Activities {
  Looks running;
  Looks disk;
  Looks waiting;  // for anything else
  Effort effort;

  Activities& operator+=(const Activities& other);
};

struct HostEvidence {
  double seconds = 0;

  // The main threads that feed the card. Each look is in exactly one of `feeders` and the four counts below it.
  double feeder_seconds = 0;  // `seconds` times their number
  double feeder_looks = 0;
  Activities feeders;
  double looks_waiting_for_workers = 0;
  double looks_spinning = 0;  // known to be busy only with waiting, for the GPU or for other ranks
  double looks_in_backward = 0;
  Looks waiting_in_dataset;
  double looks_running_in_dataset = 0;  // these are among `feeders.running`
  bool has_schedule = false;            // the kernel told the time running and queued
  bool is_python = false;
  double busy_elsewhere_s = 0;  // other cards worked for the same process, as in model parallelism

  // Their loader workers. The looks are from the moments at which a feeder waited for them, and leave out idle ones.
  Activities workers;
  double waits_with_busy_worker = 0;
  std::size_t most_workers = 0;

  // The whole job.
  Effort job;
  bool is_server = false;
  double throttled_s = 0;
  std::optional<double> allowed_cores;
  std::optional<double> quota_cores;

  HostEvidence& operator+=(const HostEvidence& other);
};

// Turns the samples of a job into evidence about one card.
class HostObserver {
 public:
  // Adds what has happened since the previous call. The observation must have a job.
  void observe(const Observation& seen, HostEvidence& evidence);

 private:
  void observe_feeder(const JobSample& job, const JobProcess& feeder, double seconds, HostEvidence& evidence) const;
  void observe_workers(const JobSample& job, std::vector<const JobProcess*> workers, double seconds,
                       HostEvidence& evidence) const;
  bool has_busy_threads(const JobProcess& worker, double seconds) const;

  EffortMeter efforts_;
  std::optional<Duration> previous_;
  std::optional<double> throttled_s_;
};

}  // namespace gpuvane
