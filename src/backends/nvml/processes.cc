#include "backends/nvml/processes.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>

#include "backends/sources.h"

namespace gpuvane::nvml {
namespace {

// Most servers never have a graphics or MPS client. Without a sign of one, those lists are made only this often.
constexpr Duration kOtherListsPeriod = 2min;

// The driver takes a sample between once and six times a second.
constexpr Duration kUtilizationWindow = 1200ms;
constexpr Duration kUtilizationPeriod = 900ms;

bool is_running(int pid) { return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH); }

// In a container the memory of a card in MIG mode is hidden, but that of its instances is not.
std::optional<double> used_mib_of(const DeviceSample& sample) {
  if (sample.instances.empty()) return sample.metrics.number(Field::memory_used_mib);
  std::map<int, double> by_gpu_instance;
  for (const Instance& instance : sample.instances) {
    const auto used = instance.metrics.number(Field::memory_used_mib);
    if (!used) return std::nullopt;
    by_gpu_instance[instance.gpu_instance] = *used;
  }
  double sum = 0;
  for (const auto& entry : by_gpu_instance) sum += entry.second;
  return sum;
}

// Gives nothing if the memory of the card or of any process is unknown.
std::optional<double> unlisted_mib_of(const DeviceSample& sample, std::span<const Process> listed) {
  auto rest = used_mib_of(sample);
  for (const Process& process : listed) {
    const auto mib = process.metrics.number(Field::memory_used_mib);
    if (!rest || !mib) return std::nullopt;
    *rest -= *mib;
  }
  return rest;
}

}  // namespace

void ProcessReader::read(ReadSession& session, Listing listing, std::span<const Handle> instances,
                         DeviceSample& sample) {
  const auto used_mib = used_mib_of(sample);
  const bool has_load = sample.metrics.number(Field::utilization_percent) > 0;
  schedule_.observe(used_mib);
  if (listing == Listing::never) return;
  if (listing == Listing::if_in_use && used_mib && *used_mib < kSmallestContextMib && !has_load) {
    sample.process_status = Status::estimated;
    return;
  }

  drop_ended_processes();
  const SteadyTime now = session.clock.steady();
  const bool wants_utilization = now >= utilization_due_ && (has_load || !listed_.empty());
  if (wants_utilization) read_utilization(session);
  if (schedule_.take_turn(listing, now)) {
    const std::vector<Process> earlier = std::move(listed_);
    list(session, listing, instances, sample);
    const bool has_new_process = !std::ranges::includes(earlier, listed_, {}, &Process::pid, &Process::pid);
    if (has_new_process && !wants_utilization) read_utilization(session);
  }

  const bool is_inferred = schedule_.is_outdated();
  sample.process_status = is_inferred && status_ == Status::ok ? Status::estimated : status_;
  sample.processes = listed_;
  for (Process& process : sample.processes) {
    process.metrics.set(Field::utilization_percent, utilization_of(process.pid));
    if (!is_inferred) continue;
    const Value mib = transformed(process.metrics[Field::memory_used_mib],
                                  [&](double listed) { return std::min(listed, used_mib.value_or(listed)); });
    process.metrics.set(Field::memory_used_mib, marked(mib, Status::estimated));
  }
}

// One job can end and the next take the same memory between two reads, which leaves the card's total as it was.
void ProcessReader::drop_ended_processes() {
  const auto has_ended = [&](const Process& process) {
    return running_.contains(process.pid) && !is_running(process.pid);
  };
  if (std::erase_if(listed_, has_ended) > 0) schedule_.note_ended_process();
}

void ProcessReader::list(ReadSession& session, Listing listing, std::span<const Handle> instances,
                         const DeviceSample& sample) {
  const SteadyTime now = session.clock.steady();
  listed_.clear();
  status_ = timed_list(session, session.gpu, ClientKind::compute, listed_);

  double unlisted_mib = used_mib_of(sample).value_or(0);
  for (const Process& process : listed_) unlisted_mib -= process.metrics.number(Field::memory_used_mib).value_or(0);
  if (needs_other_lists(listing, unlisted_mib, now)) {
    list_other_clients(session);
    unlisted_mib_ = unlisted_mib;
  }

  // Listing the processes of a whole GPU in MIG mode takes privileges, and does not say which instance each is in.
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const std::size_t first = listed_.size();
    budget_->charge(now);
    if (timed_list(session, instances[i], ClientKind::compute, listed_) != Status::ok) continue;
    if (!has_number(status_)) status_ = Status::partial;
    for (Process& process : std::span(listed_).subspan(first)) process.instance = sample.instances[i].uuid;
  }
  merge_repeats(listed_);
  if (!listed_.empty() && status_ != Status::ok) status_ = Status::partial;
  // The driver leaves out the processes of other pid namespaces without saying so.
  if (status_ == Status::ok && lists_all_memory_ && unlisted_mib_of(sample, listed_) >= kLeastUnlistedMib)
    status_ = Status::partial;
  if (status_ == Status::error) schedule_.mark_outdated();

  running_.clear();
  for (const Process& process : listed_) {
    if (is_running(process.pid)) running_.insert(process.pid);
  }
}

bool ProcessReader::needs_other_lists(Listing listing, double unlisted_mib, SteadyTime now) const {
  if (has_other_clients_ || std::abs(unlisted_mib - unlisted_mib_) >= kSmallestContextMib) return true;
  return listing != Listing::if_in_use && (!others_listed_ || now - *others_listed_ >= kOtherListsPeriod);
}

void ProcessReader::list_other_clients(ReadSession& session) {
  const SteadyTime now = session.clock.steady();
  const std::size_t computing = listed_.size();
  timed_list(session, session.gpu, ClientKind::mps, listed_);
  mps_clients_.clear();
  for (const Process& process : std::span(listed_).subspan(computing)) mps_clients_.insert(process.pid);
  timed_list(session, session.gpu, ClientKind::graphics, listed_);
  has_other_clients_ = listed_.size() > computing;
  if (!std::exchange(others_listed_, now)) return;  // like the first compute list, the first of these are free
  budget_->charge(now);
  budget_->charge(now);
}

Status ProcessReader::timed_list(ReadSession& session, Handle device, ClientKind kind,
                                 std::vector<Process>& processes) {
  const SteadyTime began = session.clock.steady();
  const Status status = list_processes(session, device, kind, processes);
  if (status == Status::ok) budget_->measure(session.clock.steady() - began);
  return status;
}

void ProcessReader::read_utilization(ReadSession& session) {
  const WallTime now = session.clock.wall();
  std::vector<ProcessUtilization> samples;
  const Return code = list_utilization(session, now - kUtilizationWindow, samples);
  utilization_due_ = session.clock.steady() + kUtilizationPeriod;

  // The driver lists only the processes that were active, so the others are at 0%. NOT_FOUND means that none was
  // active.
  inactive_ = session.value(code == Return::not_found ? Return::success : code, 0).at(now);
  const std::map<int, Value> earlier = std::exchange(active_, {});
  std::ranges::sort(samples, {}, &ProcessUtilization::time_us);
  for (const ProcessUtilization& sample : samples) {
    const auto pid = static_cast<int>(sample.pid);
    if (is_possible(Field::utilization_percent, sample.sm)) active_[pid] = Value::known(sample.sm).at(now);
    const bool is_new = !earlier.contains(pid) && !std::ranges::binary_search(listed_, pid, {}, &Process::pid);
    if (is_new) schedule_.mark_outdated();
  }
}

Value ProcessReader::utilization_of(int pid) const {
  if (const auto active = active_.find(pid); active != active_.end()) return active->second;
  // The driver may credit an MPS client's work to the MPS server, so a client without samples is not necessarily idle.
  return mps_clients_.contains(pid) ? Value::unknown(Status::not_supported) : inactive_;
}

}  // namespace gpuvane::nvml
