#include "analysis/job/job_processes.h"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/job/known_frames.h"
#include "analysis/thresholds.h"

namespace gpuvane {
namespace {

Effort totals_of(const JobProcess& process) {
  const auto total = [&](Field field) { return process.metrics.number(field).value_or(0); };
  return {.cpu_s = total(Field::cpu_s),
          .kernel_s = total(Field::kernel_s),
          .running_s = total(Field::running_s),
          .queued_s = total(Field::queued_s),
          .read_mib = total(Field::read_mib),
          .written_mib = total(Field::written_mib),
          .disk_read_mib = total(Field::disk_read_mib)};
}

// A script can leave the GPU to a native program that it starts and then sends commands to. The script is then the one
// that decides when the card works.
const JobProcess* feeder_behind(const JobSample& job, const JobProcess& on_gpu) {
  const JobProcess* const parent = find_process(job, on_gpu.parent);
  if (parent == nullptr || on_gpu.stack || on_gpu.activity == Activity::running) return &on_gpu;
  const bool has_children = std::ranges::find(job.processes, on_gpu.pid, &JobProcess::parent) != job.processes.end();
  const bool has_own_rank = on_gpu.rank != parent->rank;
  const bool parent_can_feed = parent->stack || parent->role == ProcessRole::rank;
  return !has_children && !has_own_rank && parent_can_feed && parent->activity != Activity::child ? parent : &on_gpu;
}

bool is_unidentified(const Process& process) { return process.identity == nullptr; }

}  // namespace

const JobProcess* find_process(const JobSample& job, int pid) {
  const auto process = std::ranges::lower_bound(job.processes, pid, {}, &JobProcess::pid);
  return process != job.processes.end() && process->pid == pid ? &*process : nullptr;
}

bool JobPresence::add(double used_mib, std::span<const Process> on_gpu, const JobSample* job) {
  if (std::ranges::any_of(on_gpu, is_of_command, &Process::identity)) return true;
  if (job == nullptr) return used_mib >= others_mib_.value_or(0) + kEmptyCardMib;
  const bool are_all_identified = !on_gpu.empty() && std::ranges::none_of(on_gpu, is_unidentified);
  others_mib_ = job->processes.empty() || are_all_identified ? used_mib : std::min(others_mib_.value_or(0), used_mib);
  return used_mib >= *others_mib_ + kEmptyCardMib;
}

std::vector<const JobProcess*> find_feeders(const JobSample& job, std::span<const Process> on_gpu) {
  std::vector<const JobProcess*> feeders;
  for (const Process& listed : on_gpu) {
    const JobProcess* const process = is_of_command(listed.identity) ? find_process(job, listed.pid) : nullptr;
    if (process == nullptr) continue;
    const JobProcess* const feeder = feeder_behind(job, *process);
    if (std::ranges::find(feeders, feeder) == feeders.end()) feeders.push_back(feeder);
  }
  if (!feeders.empty() || std::ranges::any_of(on_gpu, is_of_command, &Process::identity)) return feeders;

  // In a container the driver's pids name nobody. Then any rank may be the one, or else the job's only process.
  for (const JobProcess& process : job.processes) {
    if (process.role == ProcessRole::rank) feeders.push_back(&process);
  }
  if (!feeders.empty()) return feeders;
  for (const JobProcess& process : job.processes) {
    if (process.activity != Activity::child) feeders.push_back(&process);
  }
  if (feeders.size() > 1) feeders.clear();
  return feeders;
}

std::vector<const JobProcess*> find_workers(const JobSample& job, const JobProcess& rank) {
  std::vector<const JobProcess*> workers;
  for (const JobProcess& process : job.processes) {
    if (process.role != ProcessRole::loader_worker) continue;
    // With multiprocessing's fork server, the workers are grandchildren.
    const JobProcess* const parent = find_process(job, process.parent);
    if (parent == &rank || (parent != nullptr && parent->role == ProcessRole::other && parent->parent == rank.pid))
      workers.push_back(&process);
  }
  return workers;
}

bool shows_server(const JobSample& job, const JobProcess& process, const Stack* stack) {
  if (stack == nullptr || !is_serving(*stack)) return false;
  const JobProcess* const parent = find_process(job, process.parent);
  return process.role == ProcessRole::rank || parent == nullptr || parent->role != ProcessRole::rank;
}

std::string describe_job_process(const JobProcess& process) {
  if (process.role == ProcessRole::loader_worker) return fmt::format("a loader worker (pid {})", process.pid);
  if (process.rank) return fmt::format("rank {} (pid {})", *process.rank, process.pid);
  return fmt::format("{} (pid {})", process.identity->name, process.pid);
}

Effort& Effort::operator+=(const Effort& other) {
  cpu_s += other.cpu_s;
  kernel_s += other.kernel_s;
  running_s += other.running_s;
  queued_s += other.queued_s;
  read_mib += other.read_mib;
  written_mib += other.written_mib;
  disk_read_mib += other.disk_read_mib;
  return *this;
}

Effort EffortMeter::effort_of(const JobProcess& process) const {
  if (!totals_) return {};
  const auto entry = std::ranges::lower_bound(*totals_, process.pid, {}, &std::pair<int, Effort>::first);
  const Effort before = entry != totals_->end() && entry->first == process.pid ? entry->second : Effort();
  const Effort now = totals_of(process);
  const auto growth = [&](double Effort::* counter) { return std::max(now.*counter - before.*counter, 0.0); };
  return {growth(&Effort::cpu_s),        growth(&Effort::kernel_s), growth(&Effort::running_s),
          growth(&Effort::queued_s),     growth(&Effort::read_mib), growth(&Effort::written_mib),
          growth(&Effort::disk_read_mib)};
}

void EffortMeter::restart(const JobSample& job) {
  if (!totals_) totals_.emplace();
  totals_->clear();
  for (const JobProcess& process : job.processes) totals_->emplace_back(process.pid, totals_of(process));
}

}  // namespace gpuvane
