#include "engine/job/stack_sampler.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "stacks/stack_reader.h"

namespace gpuvane {
namespace {

// For one sample.
constexpr std::size_t kMostRankStacks = 16;
constexpr std::size_t kMostOtherStacks = 2;

// A busy interpreter, or one that is starting or ending, cannot always be read. That is not worth telling the user.
constexpr int kFailuresToReport = 4;

// Reads take a few milliseconds, but on a crowded machine their thread may have to queue for a core.
constexpr Duration kLongestStackWait = 200ms;

}  // namespace

struct StackSampler::Shared {
  Shared(MemoryOpener open_memory, bool keeps_files_open) : reader(std::move(open_memory), keeps_files_open) {}

  void serve() {
    std::unique_lock lock(mutex);
    const std::vector<int> asked = pids;
    const std::vector<int> forgotten = ended;
    lock.unlock();
    for (const int pid : forgotten) reader.forget(pid);
    for (const int pid : asked) {
      auto stack = reader.main_thread(pid);
      const std::lock_guard held(mutex);
      stacks.insert_or_assign(pid, std::move(stack));
    }
  }

  StackReader reader;  // only the worker's thread uses it
  std::mutex mutex;    // guards the rest
  std::vector<int> pids;
  std::vector<int> ended;
  std::map<int, Result<Stack>> stacks;
};

// The caller's own DriverCall keeps forks away while it waits. A second one would wait for a fork that waits for the
// first.
StackSampler::StackSampler(MemoryOpener open_memory, bool keeps_files_open)
    : shared_(std::make_shared<Shared>(std::move(open_memory), keeps_files_open)),
      worker_(pool_, [shared = shared_] { shared->serve(); }, Worker::Forks::go_ahead) {}

void StackSampler::add_stacks(JobSample& job, const JobTree::Members& members, bool is_wanted) {
  std::erase_if(known_, [&](auto& entry) {
    const bool has_ended = !members.contains(entry.first);
    if (has_ended) ended_.push_back(entry.first);
    return has_ended;
  });
  for (auto& [pid, known] : known_) known.is_current = known.is_current && !members.at(pid).meter.has_main_thread_run();

  const std::vector<JobProcess*> chosen = is_wanted ? choose(job) : std::vector<JobProcess*>();
  std::vector<int> pids;
  for (const JobProcess* const process : chosen) {
    if (!known_[process->pid].is_current) pids.push_back(process->pid);
  }
  const bool needs_reads = !pids.empty();
  auto stacks = read(std::move(pids));
  for (JobProcess* const process : chosen) {
    Known& known = known_[process->pid];
    if (const auto entry = stacks.find(process->pid); entry != stacks.end())
      known.update(std::move(entry->second), job);
    if (known.is_current) process->stack = known.stack;
  }
  late_samples_ = late_request_ ? std::min(late_samples_ + 1, kFailuresToReport) : 0;
  if (needs_reads && late_samples_ == kFailuresToReport)
    job.why_no_stacks = "a read of a process's memory does not return, as when the process is stuck in a driver";
}

void StackSampler::Known::update(Result<Stack> read, JobSample& job) {
  failures = read ? 0 : failures + 1;
  if (failures >= kFailuresToReport && job.why_no_stacks.empty()) job.why_no_stacks = read.error().message;
  if (!read || read->empty()) return;
  if (!stack || *stack != *read) stack = std::make_shared<const Stack>(std::move(*read));
  is_current = true;
}

// Gives the stacks that were read in time. Those that come later are dropped, since they would not match the activities
// of any sample.
std::map<int, Result<Stack>> StackSampler::read(std::vector<int> pids) {
  const auto has_ended_within = [&](Duration wait) {
    return worker_.wait(*late_request_, {system_clock(), system_clock().steady() + wait, {}}, wait);
  };
  if (late_request_ && !has_ended_within(0s)) return {};
  late_request_.reset();
  if (pids.empty() && ended_.empty()) return {};

  std::unique_lock lock(shared_->mutex);
  shared_->pids = std::move(pids);
  shared_->ended = std::exchange(ended_, {});
  shared_->stacks.clear();
  lock.unlock();
  late_request_ = worker_.request();
  if (has_ended_within(kLongestStackWait)) late_request_.reset();
  const Result<> outcome = late_request_ ? Result<>() : worker_.result();
  lock.lock();
  if (!outcome) {
    for (const int pid : shared_->pids) shared_->stacks.try_emplace(pid, tl::unexpected(outcome.error()));
  }
  return std::exchange(shared_->stacks, {});
}

std::vector<JobProcess*> StackSampler::choose(JobSample& job) {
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
  std::vector<JobProcess*> chosen;
  take_turns(std::move(ranks), kMostRankStacks, chosen);
  take_turns(std::move(workers), kMostWorkerStacks, chosen);
  take_turns(std::move(others), kMostOtherStacks, chosen);
  return chosen;
}

// Whose turn it is does not depend on what the process does, or the stacks would not be a fair sample of its time.
void StackSampler::take_turns(std::vector<JobProcess*> waiting, std::size_t most, std::vector<JobProcess*>& chosen) {
  std::ranges::stable_sort(waiting, {}, [&](const JobProcess* process) { return known_[process->pid].turn; });
  waiting.resize(std::min(waiting.size(), most));
  for (JobProcess* const process : waiting) {
    known_[process->pid].turn = turn_;
    chosen.push_back(process);
  }
}

}  // namespace gpuvane
