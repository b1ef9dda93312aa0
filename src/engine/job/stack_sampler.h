#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "engine/job/job_tree.h"
#include "stacks/stack_reader.h"

namespace gpuvane {

// Gives the processes of a job their Python stacks, at a cost that does not grow with their number. If there are many,
// they take turns.
class StackSampler {
 public:
  explicit StackSampler(MemoryOpener open_memory) : reader_(std::move(open_memory)) {}

  // Call it for every sample, whose processes must be those of `members`, so that it learns who has run or ended.
  void add_stacks(JobSample& job, const JobTree::Members& members, bool is_wanted);

 private:
  struct Known {
    std::shared_ptr<const Stack> stack;  // the last that was read
    bool is_current = false;             // the thread has not run since then
    std::uint64_t turn = 0;              // when it was last read
    int failures = 0;                    // in a row
  };

  void read_in_turn(std::vector<JobProcess*> waiting, std::size_t most);

  StackReader reader_;
  std::map<int, Known> known_;  // by pid
  std::uint64_t turn_ = 0;
  std::string why_none_;
};

}  // namespace gpuvane
