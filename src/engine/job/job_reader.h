#pragma once

// Watches the host's side of a job, beside the GPUs that the rest of the engine watches.
//
//   JobTree       finds the job's processes, reads what each does, and tells their roles.
//   LimitMeter    reads its cgroups, its cores and /dev/shm.
//   MemoryPoller  reads its proportional memory, which is slow.
//   StackSampler  reads its Python stacks, which can block.
//   JobReader     makes a JobSample of all that, on a Worker, since /proc can block on a process that is stuck.
//   JobWatch      adds such a sample to each frame of a Watch, and decides when stacks are worth reading.

#include <memory>
#include <string>
#include <vector>

#include "engine/job/job_options.h"
#include "engine/threads/worker.h"
#include "model/job.h"

namespace gpuvane {

struct JobRequest {
  std::vector<int> gpu_pids;  // the processes that the driver lists; they need not all be the job's
  bool wants_stacks = false;
  Deadline deadline;
};

// Call it from one thread at a time.
class JobReader {
 public:
  // `root` stands in for "/".
  JobReader(const std::string& root, JobOptions options);

  // If the sample is not ready by the deadline, this gives one that an earlier call missed, or null.
  std::shared_ptr<const JobSample> read(const JobRequest& request);

  // Reads oom_kills and host_oom_kills once more, which is still possible after the job has ended.
  Metrics read_oom_kills();

 private:
  class State;

  ThreadPool pool_;
  std::shared_ptr<State> state_;
  Worker worker_;
};

}  // namespace gpuvane
