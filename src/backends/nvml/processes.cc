#include "backends/nvml/processes.h"

#include <algorithm>

#include "backends/nvml/metrics.h"

namespace gpuvane::nvml {
namespace {

// Most servers never have a graphics or MPS client, so while those lists are empty only every tenth read asks.
constexpr unsigned kRareListStride = 10;

// The driver takes a sample between once and six times a second.
constexpr Duration kUtilizationWindow = 1200ms;
constexpr Duration kUtilizationPeriod = 900ms;

// Runs `call(entries, &count)` with a growing buffer: processes may start between one try and the next.
template <typename Entry, typename Call>
Return fetch_list(std::vector<Entry>& entries, Call call) {
  unsigned capacity = 128;
  for (int tries = 0; tries < 8 && capacity <= 2 * kMaxProcesses; ++tries) {
    // The buffer is twice as large as we tell the driver, because drivers 535.43 to 535.86 write larger entries than
    // they declare.
    entries.assign(2 * capacity, Entry{});
    unsigned count = capacity;
    const Return code = call(entries.data(), &count);
    entries.resize(code == Return::success ? std::min(count, capacity) : 0);
    if (code != Return::insufficient_size) return code;
    capacity = std::max(2 * capacity, count + 16);
  }
  return Return::insufficient_size;
}

template <typename Entry>
using ListFunction = Function<Return(Handle, unsigned*, Entry*)>;

template <typename Entry>
Return merge_list(const ListFunction<Entry>& function, Handle device, ClientKind kind,
                  std::vector<Process>& processes) {
  if (function.address == nullptr) return Return::function_not_found;
  std::vector<Entry> entries;
  const Return code =
      fetch_list(entries, [&](Entry* buffer, unsigned* count) { return function(device, count, buffer); });
  for (const Entry& entry : entries) {
    // Under WSL2, Windows manages the memory and the driver does not know it.
    const bool known = entry.memory != kNotAvailable;
    processes.push_back({.pid = static_cast<int>(entry.pid),
                         .metrics = {{Field::memory_used_mib, known ? Value::known(whole_mib(entry.memory))
                                                                    : Value::unknown(Status::not_supported)},
                                     {Field::utilization_percent, Value::unknown(Status::not_supported)}},
                         .may_compute = kind != ClientKind::graphics,
                         .may_draw = kind == ClientKind::graphics});
  }
  std::ranges::stable_sort(processes, {}, &Process::pid);
  // A process can be on several lists. Its first entry is kept, and takes over the kinds of context of the others.
  for (std::size_t i = processes.size(); i-- > 1;) {
    if (processes[i].pid != processes[i - 1].pid) continue;
    processes[i - 1].may_compute |= processes[i].may_compute;
    processes[i - 1].may_draw |= processes[i].may_draw;
  }
  const auto repeats = std::ranges::unique(processes, {}, &Process::pid);
  processes.erase(repeats.begin(), repeats.end());
  return code;
}

// _v3 is tried last, because its entries are too large on the 535 drivers (see fetch_list) and it reports nothing that
// _v2 does not.
Return merge_best_list(const ListFunction<ProcessInfoV1>& v1, const ListFunction<ProcessInfoV2>& v2,
                       const ListFunction<ProcessInfoV2>& v3, Handle device, ClientKind kind,
                       std::vector<Process>& processes) {
  Return code = merge_list(v2, device, kind, processes);
  if (code == Return::function_not_found) code = merge_list(v1, device, kind, processes);
  if (code == Return::function_not_found) code = merge_list(v3, device, kind, processes);
  return code;
}

}  // namespace

Status list_processes(ReadSession& session, Handle device, ClientKind kind, std::vector<Process>& processes) {
  const auto merge = [&](const auto& v1, const auto& v2, const auto& v3) {
    return session.check(merge_best_list(v1, v2, v3, device, kind, processes));
  };
  const Api& api = session.api;
  switch (kind) {
    case ClientKind::compute:
      return merge(api.nvmlDeviceGetComputeRunningProcesses, api.nvmlDeviceGetComputeRunningProcesses_v2,
                   api.nvmlDeviceGetComputeRunningProcesses_v3);
    case ClientKind::graphics:
      return merge(api.nvmlDeviceGetGraphicsRunningProcesses, api.nvmlDeviceGetGraphicsRunningProcesses_v2,
                   api.nvmlDeviceGetGraphicsRunningProcesses_v3);
    case ClientKind::mps:
      return merge(api.nvmlDeviceGetMPSComputeRunningProcesses, api.nvmlDeviceGetMPSComputeRunningProcesses_v2,
                   api.nvmlDeviceGetMPSComputeRunningProcesses_v3);
  }
  return Status::error;
}

void ProcessReader::read(ReadSession& session, DeviceSample& sample) {
  std::vector<Process>& processes = sample.processes;
  if (reads_++ % kRareListStride == 0 || has_graphics_or_mps_) {
    list_processes(session, session.gpu, ClientKind::mps, processes);
    mps_clients_.clear();
    for (const Process& process : processes) mps_clients_.push_back(process.pid);
    list_processes(session, session.gpu, ClientKind::graphics, processes);
    has_graphics_or_mps_ = !processes.empty();
  }
  sample.process_status = list_processes(session, session.gpu, ClientKind::compute, processes);
  if (processes.empty()) return;
  if (sample.process_status != Status::ok) sample.process_status = Status::partial;

  const bool has_new_process =
      std::ranges::any_of(processes, [&](const Process& p) { return !utilization_.contains(p.pid); });
  if (has_new_process || session.clock.steady() >= utilization_due_) read_utilization(session, processes);
  for (Process& process : processes) process.metrics.set(Field::utilization_percent, utilization_.at(process.pid));
}

void ProcessReader::read_utilization(ReadSession& session, const std::vector<Process>& processes) {
  const WallTime now = session.clock.wall();
  const auto since_us = static_cast<U64>((now - kUtilizationWindow).time_since_epoch().count());
  std::vector<ProcessUtilization> samples;
  const Return code = fetch_list(samples, [&](ProcessUtilization* buffer, unsigned* count) {
    return session.api.nvmlDeviceGetProcessUtilization(session.gpu, buffer, count, since_us);
  });
  utilization_due_ = session.clock.steady() + kUtilizationPeriod;

  // The driver lists only the processes that were active, so the others are at 0%. NOT_FOUND means that none was
  // active.
  const Value unlisted = session.value(code == Return::not_found ? Return::success : code, 0).at(now);
  utilization_.clear();
  for (const Process& process : processes) utilization_[process.pid] = unlisted;
  // The driver may credit an MPS client's work to the MPS server, so an unlisted client is not necessarily idle.
  for (const int pid : mps_clients_) utilization_[pid] = Value::unknown(Status::not_supported);
  std::ranges::sort(samples, {}, &ProcessUtilization::time_us);
  for (const ProcessUtilization& sample : samples) {
    if (sample.sm <= 100) utilization_[static_cast<int>(sample.pid)] = Value::known(sample.sm).at(now);
  }
}

}  // namespace gpuvane::nvml
