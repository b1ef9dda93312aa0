#pragma once

// What the detectors need to know about the processes of a job: who feeds a card, and what each has done lately.

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/findings/finding.h"
#include "model/frame.h"

namespace gpuvane {

// Returns null if the job has no such process.
const JobProcess* find_process(const JobSample& job, int pid);

// Tells, sample by sample, whether the job holds memory on one card or instance. Where the driver's pids cannot be
// matched, memory counts that was not there before the job. If no job is watched, anyone's counts.
class JobPresence {
 public:
  bool add(double used_mib, std::span<const Process> on_gpu, const JobSample* job);

 private:
  std::optional<double> others_mib_;
};

// Returns the processes whose main threads give a card its work. `on_gpu` are those that the driver lists on it.
std::vector<const JobProcess*> find_feeders(const JobSample& job, std::span<const Process> on_gpu);

std::vector<const JobProcess*> find_workers(const JobSample& job, const JobProcess& rank);

// Whether a process with that stack shows the job to be a server. A server may do its GPU work in a child, as vLLM
// does. The other children of a rank, such as loggers, do not count.
bool shows_server(const JobSample& job, const JobProcess& process, const Stack* stack);

inline ProcessRef refer_to(const JobProcess& process) { return {process.pid, process.identity}; }

// "rank 1 (pid 4242)", or "python (pid 4242)" if it has no rank.
std::string describe_job_process(const JobProcess& process);

// What a process did between two samples. A figure that is not known is 0.
struct Effort {
  double cpu_s = 0;
  double kernel_s = 0;
  double running_s = 0;
  double queued_s = 0;
  double read_mib = 0;
  double written_mib = 0;
  double disk_read_mib = 0;

  Effort& operator+=(const Effort& other);
  double demand_s() const { return running_s + queued_s; }  // the time in which its main thread wanted a core
};

// Remembers the counters of one sample, to tell what each process has done since.
class EffortMeter {
 public:
  // A process that has started since is measured from its start. Before the first restart() everything is 0.
  Effort effort_of(const JobProcess& process) const;

  void restart(const JobSample& job);

 private:
  std::optional<std::vector<std::pair<int, Effort>>> totals_;  // in the order of the pids
};

}  // namespace gpuvane
