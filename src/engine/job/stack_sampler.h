#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/job/job_tree.h"
#include "engine/threads/worker.h"
#include "stacks/memory_opener.h"

namespace gpuvane {

// Gives the processes of a job their Python stacks, at a cost that does not grow with their number. If there are many,
// they take turns. A read blocks while a stuck driver holds the lock on a process's memory, so it is made on another
// thread, and a sample goes without the stacks that are late.
class StackSampler {
 public:
  StackSampler(MemoryOpener open_memory, bool keeps_files_open);

  // Call it for every sample, whose processes must be those of `members`, so that it learns who has run or ended.
  void add_stacks(JobSample& job, const JobTree::Members& members, bool is_wanted);

 private:
  struct Shared;

  struct Known {
    std::shared_ptr<const Stack> stack;  // the last that was read
    bool is_current = false;             // the thread has not run since then
    std::uint64_t turn = 0;              // when it was last read
    int failures = 0;                    // in a row

    void update(Result<Stack> read, JobSample& job);
  };

  std::vector<JobProcess*> choose(JobSample& job);
  void take_turns(std::vector<JobProcess*> waiting, std::size_t most, std::vector<JobProcess*>& chosen);
  std::map<int, Result<Stack>> read(std::vector<int> pids);

  std::shared_ptr<Shared> shared_;
  ThreadPool pool_;
  Worker worker_;
  std::optional<Worker::RequestNumber> late_request_;
  int late_samples_ = 0;        // in a row
  std::vector<int> ended_;      // the pids that the reader has yet to forget
  std::map<int, Known> known_;  // by pid
  std::uint64_t turn_ = 0;
};

}  // namespace gpuvane
