#include "backends/nvml/process_lists.h"

#include <algorithm>

#include "backends/nvml/metrics.h"

namespace gpuvane::nvml {
namespace {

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
Return append_list(const ListFunction<Entry>& function, Handle device, ClientKind kind,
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
  return code;
}

// _v3 is tried last, because its entries are too large on the 535 drivers (see fetch_list) and it reports nothing that
// _v2 does not.
Return append_best_list(const ListFunction<ProcessInfoV1>& v1, const ListFunction<ProcessInfoV2>& v2,
                        const ListFunction<ProcessInfoV2>& v3, Handle device, ClientKind kind,
                        std::vector<Process>& processes) {
  Return code = append_list(v2, device, kind, processes);
  if (code == Return::function_not_found) code = append_list(v1, device, kind, processes);
  if (code == Return::function_not_found) code = append_list(v3, device, kind, processes);
  return code;
}

}  // namespace

Status list_processes(ReadSession& session, Handle device, ClientKind kind, std::vector<Process>& processes) {
  const auto append = [&](const auto& v1, const auto& v2, const auto& v3) {
    return session.check(append_best_list(v1, v2, v3, device, kind, processes));
  };
  const Api& api = session.api;
  switch (kind) {
    case ClientKind::compute:
      return append(api.nvmlDeviceGetComputeRunningProcesses, api.nvmlDeviceGetComputeRunningProcesses_v2,
                    api.nvmlDeviceGetComputeRunningProcesses_v3);
    case ClientKind::graphics:
      return append(api.nvmlDeviceGetGraphicsRunningProcesses, api.nvmlDeviceGetGraphicsRunningProcesses_v2,
                    api.nvmlDeviceGetGraphicsRunningProcesses_v3);
    case ClientKind::mps:
      return append(api.nvmlDeviceGetMPSComputeRunningProcesses, api.nvmlDeviceGetMPSComputeRunningProcesses_v2,
                    api.nvmlDeviceGetMPSComputeRunningProcesses_v3);
  }
  return Status::error;
}

void merge_repeats(std::vector<Process>& processes) {
  std::ranges::stable_sort(processes, {}, &Process::pid);
  // A process's first entry is kept, and takes over what only the others say.
  for (std::size_t i = processes.size(); i-- > 1;) {
    if (processes[i].pid != processes[i - 1].pid) continue;
    processes[i - 1].may_compute |= processes[i].may_compute;
    processes[i - 1].may_draw |= processes[i].may_draw;
    if (processes[i - 1].instance.empty()) processes[i - 1].instance = processes[i].instance;
  }
  const auto repeats = std::ranges::unique(processes, {}, &Process::pid);
  processes.erase(repeats.begin(), repeats.end());
}

Return list_utilization(ReadSession& session, WallTime since, std::vector<ProcessUtilization>& samples) {
  const auto since_us = static_cast<U64>(since.time_since_epoch().count());
  return fetch_list(samples, [&](ProcessUtilization* buffer, unsigned* count) {
    return session.api.nvmlDeviceGetProcessUtilization(session.gpu, buffer, count, since_us);
  });
}

}  // namespace gpuvane::nvml
