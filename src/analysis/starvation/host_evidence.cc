#include "analysis/starvation/host_evidence.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "analysis/job/known_frames.h"

namespace gpuvane {
namespace {

bool shows(const JobProcess& process, bool (*test)(const Stack&)) { return process.stack && test(*process.stack); }

bool looks_like_python(const JobProcess& process) {
  const ProcessIdentity& who = *process.identity;
  return process.stack || who.name.starts_with("python") || who.name.starts_with("pt_") ||
         who.command.find("python") != std::string::npos;
}

// Without a stack, a wait on a pipe or a lock is taken to be for the workers. That is only held against them if they
// turn out to be busy at those times.
bool waits_for_workers(const JobProcess& feeder) {
  if (feeder.stack) return is_waiting_for_workers(*feeder.stack);
  return feeder.activity == Activity::poll || feeder.activity == Activity::lock || feeder.activity == Activity::waiting;
}

// Only its stack tells a worker that waits for a server from one that waits for the next batch to make.
bool waits_within_batch(const JobProcess& worker) {
  return worker.stack ? !is_idle_worker(*worker.stack) : worker.activity == Activity::sleep;
}

// The utilization of the other cards that only this feeder feeds, summed, from 0 to 1.
double busy_share_elsewhere(const Observation& seen, const std::vector<const JobProcess*>& feeder) {
  double percent = 0;
  for (const DeviceSample& card : seen.all_cards) {
    const auto may_be_of_job = [](const Process& process) { return !process.identity || process.identity->of_command; };
    if (&card == &seen.card || std::ranges::none_of(card.processes, may_be_of_job)) continue;
    if (find_feeders(*seen.job, card.processes) == feeder)
      percent += card.metrics.number(Field::utilization_percent).value_or(0);
  }
  return std::min(percent / 100, 1.0);
}

// A worker that has handed its work to a program, such as ffmpeg, does what that program does. If none is to be seen,
// the programs are short-lived, and such ones compute.
Activity activity_for(const JobSample& job, const JobProcess& worker) {
  const bool is_calling = worker.activity == Activity::child || shows(worker, is_running_program);
  if (!is_calling || worker.activity == Activity::running) return worker.activity;
  std::vector<int> family{worker.pid};
  bool is_on_disk = false;
  for (const JobProcess& process : job.processes) {
    if (std::ranges::find(family, process.parent) == family.end()) continue;
    if (process.activity == Activity::running) return Activity::running;
    is_on_disk |= process.activity == Activity::disk;
    family.push_back(process.pid);
  }
  return family.size() == 1 ? Activity::running : is_on_disk ? Activity::disk : Activity::waiting;
}

}  // namespace

void Looks::add(const JobProcess& seen) {
  ++count;
  if (seen.stack) lines.add(*seen.stack);
  process = refer_to(seen);
}

Looks& Looks::operator+=(const Looks& other) {
  count += other.count;
  lines += other.lines;
  if (other.process) process = other.process;
  return *this;
}

Activities& Activities::operator+=(const Activities& other) {
  running += other.running;
  disk += other.disk;
  waiting += other.waiting;
  effort += other.effort;
  return *this;
}

HostEvidence& HostEvidence::operator+=(const HostEvidence& other) {
  seconds += other.seconds;
  feeder_seconds += other.feeder_seconds;
  feeder_looks += other.feeder_looks;
  feeders += other.feeders;
  looks_waiting_for_workers += other.looks_waiting_for_workers;
  looks_spinning += other.looks_spinning;
  looks_in_backward += other.looks_in_backward;
  waiting_in_dataset += other.waiting_in_dataset;
  looks_running_in_dataset += other.looks_running_in_dataset;
  has_schedule |= other.has_schedule;
  is_python |= other.is_python;
  busy_elsewhere_s += other.busy_elsewhere_s;
  workers += other.workers;
  waits_with_busy_worker += other.waits_with_busy_worker;
  most_workers = std::max(most_workers, other.most_workers);
  job += other.job;
  is_server |= other.is_server;
  throttled_s += other.throttled_s;
  if (other.allowed_cores) allowed_cores = other.allowed_cores;
  if (other.quota_cores) quota_cores = other.quota_cores;
  return *this;
}

void HostObserver::observe(const Observation& seen, HostEvidence& evidence) {
  const JobSample& job = *seen.job;
  const Duration now = seen.now.nominal_elapsed();
  const std::optional<double> throttled_s = job.metrics.number(Field::throttled_s);
  if (previous_) {
    const double seconds = to_seconds(now - *previous_);
    evidence.seconds += seconds;
    const std::vector<const JobProcess*> feeders = find_feeders(job, seen.processes);
    for (const JobProcess* feeder : feeders) observe_feeder(job, *feeder, seconds, evidence);
    if (feeders.size() == 1) evidence.busy_elsewhere_s += seconds * busy_share_elsewhere(seen, feeders);
    for (const JobProcess& process : job.processes) {
      evidence.job += efforts_.effort_of(process);
      evidence.is_server = evidence.is_server || shows_server(job, process, process.stack.get());
    }
    if (throttled_s && throttled_s_) evidence.throttled_s += std::max(*throttled_s - *throttled_s_, 0.0);
    evidence.allowed_cores = job.metrics.number(Field::allowed_cores);
    evidence.quota_cores = job.metrics.number(Field::cpu_limit_cores);
  }
  previous_ = now;
  throttled_s_ = throttled_s;
  efforts_.restart(job);
}

void HostObserver::observe_feeder(const JobSample& job, const JobProcess& feeder, double seconds,
                                  HostEvidence& evidence) const {
  evidence.feeder_seconds += seconds;
  ++evidence.feeder_looks;
  evidence.feeders.effort += efforts_.effort_of(feeder);
  evidence.has_schedule |= feeder.metrics.number(Field::running_s).has_value();
  evidence.is_python |= looks_like_python(feeder);
  std::vector<const JobProcess*> workers = find_workers(job, feeder);
  evidence.most_workers = std::max(evidence.most_workers, workers.size());
  for (const JobProcess* worker : workers) evidence.workers.effort += efforts_.effort_of(*worker);

  if (feeder.activity == Activity::running) {
    if (shows(feeder, is_synchronizing) || shows(feeder, is_in_collective)) {
      ++evidence.looks_spinning;
      return;
    }
    evidence.looks_running_in_dataset += shows(feeder, is_making_batch) ? 1 : 0;
    return evidence.feeders.running.add(feeder);
  }
  if (feeder.activity == Activity::disk) return evidence.feeders.disk.add(feeder);
  if (shows(feeder, is_making_batch)) return evidence.waiting_in_dataset.add(feeder);
  if (shows(feeder, is_in_backward)) {
    ++evidence.looks_in_backward;
    return;
  }
  if (workers.empty() || !waits_for_workers(feeder)) return evidence.feeders.waiting.add(feeder);

  ++evidence.looks_waiting_for_workers;
  observe_workers(job, std::move(workers), seconds, evidence);
}

void HostObserver::observe_workers(const JobSample& job, std::vector<const JobProcess*> workers, double seconds,
                                   HostEvidence& evidence) const {
  // If there are many workers, only some have stacks. Counting the others too would miss their waits, but not their
  // work. A running one may lack a stack only because it changed too fast.
  const auto stacks = std::ranges::count_if(workers, [](const JobProcess* worker) { return worker->stack != nullptr; });
  if (stacks > 0 && workers.size() > kMostWorkerStacks)
    std::erase_if(workers, [](const JobProcess* worker) { return !worker->stack; });
  bool is_any_busy = false;
  for (const JobProcess* worker : workers) {
    const Activity activity = activity_for(job, *worker);
    Looks* const looks = activity == Activity::disk ? &evidence.workers.disk
                         : activity == Activity::running || has_busy_threads(*worker, seconds)
                             ? &evidence.workers.running
                         : waits_within_batch(*worker) ? &evidence.workers.waiting
                                                       : nullptr;
    if (looks != nullptr) looks->add(*worker);
    is_any_busy |= looks != nullptr;
  }
  evidence.waits_with_busy_worker += is_any_busy ? 1 : 0;
}

// A worker also works while its main thread waits for threads of its own, as in a decoder's pool.
bool HostObserver::has_busy_threads(const JobProcess& worker, double seconds) const {
  const Effort effort = efforts_.effort_of(worker);
  const bool has_schedule = worker.metrics.number(Field::running_s).has_value();
  return worker.activity == Activity::lock && has_schedule && effort.cpu_s - effort.running_s > seconds / 3;
}

}  // namespace gpuvane
