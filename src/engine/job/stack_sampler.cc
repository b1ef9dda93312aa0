#include "engine/job/stack_sampler.h"

#include <algorithm>
#include <set>
#include <utility>

namespace gpuvane {
namespace {

// For one sample.
constexpr std::size_t kMostRankStacks = 16;
constexpr std::size_t kMostWorkerStacks = 4;
constexpr std::size_t kMostOtherStacks = 2;

// A busy interpreter, or one that is starting or ending, cannot always be read. That is not worth telling the user.
constexpr int kFailuresToReport = 4;

}  // namespace

void StackSampler::add_stacks(JobSample& job, const JobTree::Members& members, bool is_wanted) {
  std::erase_if(known_, [&](auto& entry) {
    const auto member = members.find(entry.first);
    if (member == members.end()) reader_.forget(entry.first);
    return member == members.end();
  });
  for (auto& [pid, known] : known_) known.is_current = known.is_current && !members.at(pid).meter.has_main_thread_run();
  if (!is_wanted) return;

  // A script may hand its GPU work to a child, and is then as telling as a rank.
  std::set<int> parents_of_ranks;
  for (const JobProcess& process : job.processes) {
    if (process.role == ProcessRole::rank) parents_of_ranks.insert(process.parent);
  }
  std::vector<JobProcess*> ranks;
  std::vector<JobProcess*> workers;
  std::vector<JobProcess*> others;
  for (JobProcess& process : job.processes) {
    if (process.role == ProcessRole::launcher) continue;
    const bool is_like_rank = process.role == ProcessRole::rank || parents_of_ranks.contains(process.pid);
    (is_like_rank ? ranks : process.role == ProcessRole::loader_worker ? workers : others).push_back(&process);
  }
  ++turn_;
  read_in_turn(std::move(ranks), kMostRankStacks);
  read_in_turn(std::move(workers), kMostWorkerStacks);
  read_in_turn(std::move(others), kMostOtherStacks);
  job.why_no_stacks = std::exchange(why_none_, "");
}

// Whose turn it is does not depend on what the process does, or the stacks would not be a fair sample of its time.
void StackSampler::read_in_turn(std::vector<JobProcess*> waiting, std::size_t most) {
  std::ranges::stable_sort(waiting, {}, [&](const JobProcess* process) { return known_[process->pid].turn; });
  waiting.resize(std::min(waiting.size(), most));
  for (JobProcess* const process : waiting) {
    Known& known = known_[process->pid];
    known.turn = turn_;
    if (!known.is_current) {
      auto stack = reader_.main_thread(process->pid);
      known.failures = stack ? 0 : known.failures + 1;
      if (known.failures >= kFailuresToReport && why_none_.empty()) why_none_ = stack.error().message;
      if (!stack || stack->empty()) continue;
      if (!known.stack || *known.stack != *stack) known.stack = std::make_shared<const Stack>(std::move(*stack));
      known.is_current = true;
    }
    process->stack = known.stack;
  }
}

}  // namespace gpuvane
