// Process lists in all their layouts, and utilization per process.

#include <algorithm>
#include <vector>

#include "model/rates.h"
#include "nvml/call.h"

using namespace sim;

namespace {

using Kind = Client::Kind;

// What the _v3 calls of drivers 535.43 to 535.86 wrote into buffers that callers had sized for 24-byte entries.
struct OversizedEntry {
  nvmlProcessInfo_v2_t info;
  unsigned long long protected_memory = 0;
};

bool writes_oversized_entries() {
  if (Driver::get() == nullptr) return false;
  const auto [branch, release] = Driver::get()->scenario().driver_number;
  return branch == 535 && release >= 43 && release <= 86;
}

bool is_listed_as(Kind list, Kind client) {
  return client == list || (client == Kind::compute_and_graphics && list != Kind::mps);
}

nvmlProcessInfo_v2_t describe(const Gpu& gpu, const Client& client) {
  nvmlProcessInfo_v2_t info{client.pid, static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE), kNoInstance,
                            kNoInstance};
  if (!gpu.spec().hides_process_memory) info.usedGpuMemory = std::llround(client.memory_mib * kBytesPerMib);
  if (client.mig_device && gpu.mig_enabled()) {
    info.gpuInstanceId = gpu.card().mig_devices[*client.mig_device].gpu_instance;
    info.computeInstanceId = gpu.card().mig_devices[*client.mig_device].compute_instance;
  }
  return info;
}

template <typename Entry>
nvmlReturn_t list(Function function, Kind kind, nvmlDevice_t device, unsigned* count, Entry* entries) {
  return on_device(function, device, [&](const Gpu& gpu, std::optional<unsigned> mig_device) {
    if (!mig_device && gpu.spec().hides_mig_parent) return NVML_ERROR_NO_PERMISSION;
    std::vector<Client> clients = gpu.clients();
    std::erase_if(clients, [&](const Client& client) {
      return client.hidden || !is_listed_as(kind, client.kind) || (mig_device && client.mig_device != mig_device);
    });
    return give_list(entries, count, clients.size(), [&](std::size_t i) {
      const nvmlProcessInfo_v2_t info = describe(gpu, clients[i]);
      if constexpr (std::is_same_v<Entry, nvmlProcessInfo_v1_t>) {
        return Entry{info.pid, info.usedGpuMemory};
      } else {
        return Entry{info};
      }
    });
  });
}

nvmlReturn_t list_v3(Function function, Kind kind, nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* entries) {
  if (!writes_oversized_entries()) return list(function, kind, device, count, entries);
  return list(function, kind, device, count, reinterpret_cast<OversizedEntry*>(entries));
}

}  // namespace

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* out) {
  return list(__func__, Kind::compute, device, count, out);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v2_t* out) {
  return list(__func__, Kind::compute, device, count, out);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* out) {
  return list_v3(__func__, Kind::compute, device, count, out);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* out) {
  return list(__func__, Kind::graphics, device, count, out);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v2_t* out) {
  return list(__func__, Kind::graphics, device, count, out);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* out) {
  return list_v3(__func__, Kind::graphics, device, count, out);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* out) {
  return list(__func__, Kind::mps, device, count, out);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_v2_t* out) {
  return list(__func__, Kind::mps, device, count, out);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* out) {
  return list_v3(__func__, Kind::mps, device, count, out);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long last_seen_us) {
  return on_device(__func__, device, [&](const Gpu& gpu, std::optional<unsigned> /*mig_device*/) {
    if (gpu.mig_enabled()) return NVML_ERROR_NOT_SUPPORTED;
    if (count == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    const unsigned long long time_us = wall_clock_us();
    std::vector<Client> clients = gpu.clients();
    // NVIDIA's guide to MPS says that a client's work is counted as the server's.
    std::erase_if(clients, [](const Client& client) { return client.load == 0 || client.kind == Kind::mps; });
    // Processes that together ask for more than the whole card share it, whether we may see them or not.
    double demand = gpu.spec().load;
    for (const Client& client : clients) demand += client.load;
    std::erase_if(clients, [](const Client& client) { return client.hidden; });
    if (clients.empty() || time_us <= last_seen_us) return NVML_ERROR_NOT_FOUND;
    if (samples == nullptr) *count = 0;
    return give_list(samples, count, clients.size(), [&](std::size_t i) {
      const double load = clients[i].load / std::max(demand, 1.0);
      return nvmlProcessUtilizationSample_t{.pid = clients[i].pid,
                                            .timeStamp = time_us,
                                            .smUtil = static_cast<unsigned>(std::lround(load * 100)),
                                            .memUtil = static_cast<unsigned>(std::lround(load * kMemoryBusyPercent))};
    });
  });
}
