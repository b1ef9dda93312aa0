#include "analysis/death/kill_watch.h"

#include <algorithm>

#include "analysis/job/job_processes.h"

namespace gpuvane {
namespace {

// A DataLoader notices the loss of a worker within 5 s, and torchrun gives the other ranks 30 s to end.
constexpr Duration kLongestAfterKill = 1min;

// The count rises at the kill, but a large process takes a while to give back its memory and end.
constexpr Duration kLongestDying = 3s;

// The machine's count is not read for every sample.
constexpr std::chrono::seconds kHostCountLag = 1s;

// A kill and a failure that are this close are hardly a coincidence.
constexpr Duration kSameMoment = 12s;

constexpr std::size_t kMostDepartures = 256;

double size_mib(const JobProcess& process) { return process.metrics.number(Field::resident_mib).value_or(0); }

}  // namespace

void KillWatch::add(Duration time, const std::shared_ptr<const JobSample>& job) {
  take_counts(time, job->metrics);
  if (job->processes.empty()) return;
  const JobProcess* largest = nullptr;
  for (const JobProcess& process : latest_ ? latest_->processes : job->processes) {
    if (find_process(*job, process.pid) == nullptr && (largest == nullptr || size_mib(process) > size_mib(*largest)))
      largest = &process;
  }
  if (largest != nullptr) departures_.push_back({latest_time_, time, *largest});
  if (departures_.size() > kMostDepartures) departures_.pop_front();
  latest_ = job;
  latest_time_ = time;
}

// A cgroup's count includes the kills for lack of the machine's memory, so where it is known it alone decides.
void KillWatch::take_counts(Duration time, const Metrics& counts) {
  const auto rises = [&](Field field, std::optional<double>& known) {
    const std::optional<double> count = counts.number(field);
    const bool is_higher = known && count > known;
    if (count) known = count;
    return is_higher;
  };
  const bool is_counted_in_cgroup = in_cgroup_.has_value();
  const bool rose_in_cgroup = rises(Field::oom_kills, in_cgroup_);
  const bool rose_on_host = rises(Field::host_oom_kills, on_host_);
  if (is_counted_in_cgroup ? rose_in_cgroup : rose_on_host) rise_ = Rise{latest_time_, time, latest_};
}

std::optional<KillWatch::Kill> KillWatch::find_kill(const End& end) const {
  KillWatch finished = *this;
  finished.take_counts(end.time, end.counts);
  return finished.judge(end);
}

// The largest process that vanished when the count rose.
std::optional<JobProcess> KillWatch::find_victim() const {
  std::optional<JobProcess> victim;
  for (const Departure& left : departures_) {
    const bool is_at_kill =
        left.by + (in_cgroup_ ? 0s : kHostCountLag) > rise_->after && left.after < rise_->by + kLongestDying;
    if (is_at_kill && (!victim || size_mib(left.process) > size_mib(*victim))) victim = left.process;
  }
  return victim;
}

std::optional<KillWatch::Kill> KillWatch::judge(const End& end) const {
  if (!rise_ || end.time - rise_->by > kLongestAfterKill) return std::nullopt;
  Kill kill{.is_in_cgroup = in_cgroup_.has_value()};
  kill.victim = find_victim();
  // If the job ended before the next sample, all its processes are gone alike.
  const bool is_at_end = latest_time_ < rise_->by + kLongestDying;
  const std::size_t processes = rise_->before ? rise_->before->processes.size() : 0;
  if (end.sigkill) {
    if (!kill.victim && !is_at_end) return std::nullopt;
    if (end.sigkill->pid) kill.victim = recall(*end.sigkill->pid);
    if (!end.sigkill->pid && !kill.victim && processes == 1) kill.victim = rise_->before->processes.front();
    kill.is_certain = kill.is_in_cgroup;
  } else if (kill.victim) {
    // Processes end all the time, so this and the machine's count are too little against an error of another kind.
    if (end.has_other_error && !kill.is_in_cgroup) return std::nullopt;
    kill.is_certain = kill.is_in_cgroup && !end.has_other_error;
  } else if (!kill.is_in_cgroup || end.has_other_error || processes < 2 || end.time - rise_->after > kSameMoment) {
    return std::nullopt;
  }
  if (rise_->before) {
    kill.limit_mib = rise_->before->metrics.number(Field::memory_limit_mib);
    kill.used_mib = rise_->before->metrics.number(Field::proportional_mib);
  }
  return kill;
}

std::optional<JobProcess> KillWatch::recall(int pid) const {
  for (const auto& sample : {latest_, rise_ ? rise_->before : nullptr}) {
    if (const JobProcess* const process = sample ? find_process(*sample, pid) : nullptr) return *process;
  }
  const auto left = std::ranges::find(departures_.rbegin(), departures_.rend(), pid,
                                      [](const Departure& each) { return each.process.pid; });
  return left == departures_.rend() ? std::nullopt : std::optional(left->process);
}

}  // namespace gpuvane
