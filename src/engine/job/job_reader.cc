#include "engine/job/job_reader.h"

#include <cmath>
#include <mutex>
#include <optional>
#include <utility>

#include "engine/job/job_tree.h"
#include "engine/job/limit_meter.h"
#include "engine/job/memory_poller.h"
#include "engine/job/stack_sampler.h"

namespace gpuvane {
namespace {

// Gives each process its proportional memory, and the job their sum. The sum is that of the last read, in which every
// shared page was counted exactly once, even if processes have started or ended since.
void add_proportional_memory(JobSample& job, const MemoryPoller::Readings& readings) {
  const auto value_of = [](double mib, Status status) { return Value::known(std::round(mib * 8) / 8, status); };
  for (JobProcess& process : job.processes) {
    const auto reading = readings.find(process.pid);
    const bool is_known = reading != readings.end() && reading->second;
    process.metrics.set(Field::proportional_mib, is_known ? value_of(*reading->second, Status::ok) : Value());
  }
  std::optional<double> sum;
  bool is_partial = false;
  for (const auto& [pid, mib] : readings) {
    if (mib) sum = sum.value_or(0) + *mib;
    is_partial = is_partial || (!mib && std::ranges::binary_search(job.processes, pid, {}, &JobProcess::pid));
  }
  job.metrics.set(Field::proportional_mib, sum ? value_of(*sum, is_partial ? Status::partial : Status::ok) : Value());
}

}  // namespace

// Shared with the worker's thread, which may outlive the reader.
class JobReader::State {
 public:
  State(const std::string& root, JobOptions options)
      : hang_after_(options.hang_after),
        tree_(root, options.tree, options.keeps_files_open),
        memory_(root, memory_pool_, options.shortest_memory_period),
        limits_(root) {
    if (options.open_memory) stacks_.emplace(std::move(options.open_memory), options.keeps_files_open);
  }

  void ask(const JobRequest& request) {
    const std::lock_guard lock(exchange_mutex_);
    gpu_pids_ = request.gpu_pids;
    wants_stacks_ = request.wants_stacks;
  }

  std::shared_ptr<const JobSample> take() {
    const std::lock_guard lock(exchange_mutex_);
    return std::exchange(sample_, nullptr);
  }

  // Runs on the worker's thread.
  void serve() {
    std::unique_lock lock(exchange_mutex_);
    const std::vector<int> gpu_pids = gpu_pids_;
    const bool wants_stacks = wants_stacks_;
    lock.unlock();
    auto sample = std::make_shared<const JobSample>(make_sample(gpu_pids, wants_stacks));
    lock.lock();
    sample_ = std::move(sample);
  }

  Metrics read_oom_kills() {
    const std::lock_guard lock(limits_mutex_);
    return limits_.read_oom_kills();
  }

 private:
  JobSample make_sample(std::span<const int> gpu_pids, bool wants_stacks) {
    const SteadyTime now = system_clock().steady();
    tree_.update(gpu_pids, now);
    JobSample job{.is_truncated = tree_.is_truncated(), .hang_after = hang_after_};
    job.processes.reserve(tree_.members().size());
    for (const auto& [pid, member] : tree_.members()) {
      job.processes.push_back({.pid = pid,
                               .parent = member.meter.stat().parent,
                               .identity = member.identity,
                               .role = member.role,
                               .rank = member.rank,
                               .activity = member.meter.activity(),
                               .metrics = member.meter.metrics()});
    }
    // This comes next, so that each stack is from nearly the same moment as the activity beside it.
    if (stacks_) stacks_->add_stacks(job, tree_.members(), wants_stacks);
    {
      const std::lock_guard lock(limits_mutex_);
      job.metrics = limits_.read(tree_.members(), now);
    }
    add_proportional_memory(job, *memory_.latest());
    memory_.refresh(tree_.members(), now);
    return job;
  }

  // Only the worker's thread uses these.
  std::optional<Duration> hang_after_;
  JobTree tree_;
  ThreadPool memory_pool_;
  MemoryPoller memory_;
  std::optional<StackSampler> stacks_;

  std::mutex limits_mutex_;
  LimitMeter limits_;

  std::mutex exchange_mutex_;  // guards the rest
  std::vector<int> gpu_pids_;
  bool wants_stacks_ = false;
  std::shared_ptr<const JobSample> sample_;
};

JobReader::JobReader(const std::string& root, JobOptions options)
    : state_(std::make_shared<State>(root, std::move(options))), worker_(pool_, [state = state_] { state->serve(); }) {}

std::shared_ptr<const JobSample> JobReader::read(const JobRequest& request) {
  state_->ask(request);
  const Duration longest = request.deadline.time - request.deadline.clock.steady();
  worker_.wait(worker_.request(), request.deadline, longest);
  return state_->take();
}

Metrics JobReader::read_oom_kills() { return state_->read_oom_kills(); }

}  // namespace gpuvane
