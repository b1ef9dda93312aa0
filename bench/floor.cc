// Usage: floor status | floor monitor
// The least that those commands could cost: their driver calls and /proc reads in a bare loop on one thread, with
// nothing parsed, kept or protected against a hang. It uses only the C library. The benchmarks check that its calls
// are the same as gpuvane's.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

#include <nvml.h>

namespace {

constexpr unsigned kMost = 256;

void read_file(const char* path) {
  char text[1024];
  const int file = open(path, O_RDONLY);
  if (read(file, text, sizeof text) < 0) std::perror(path);
  close(file);
}

void identify_process(unsigned pid) {
  static constexpr const char* kFiles[] = {"status", "cmdline", "cgroup"};
  for (const char* name : kFiles) {
    char path[64];
    std::snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    read_file(path);
  }
}

nvmlDevice_t open_gpu(unsigned index) {
  nvmlDevice_t gpu = nullptr;
  char text[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
  nvmlPciInfo_t pci;
  unsigned mode = 0;
  nvmlDeviceGetHandleByIndex_v2(index, &gpu);
  nvmlDeviceGetName(gpu, text, sizeof text);
  nvmlDeviceGetUUID(gpu, text, sizeof text);
  nvmlDeviceGetPciInfo_v3(gpu, &pci);
  nvmlDeviceGetMigMode(gpu, &mode, &mode);
  return gpu;
}

// gpuvane looks at a lasting process after 5, 15 and 35 s, and then every 40 s.
bool is_time_to_identify(unsigned second) { return second == 0 || second == 5 || second == 15 || second % 40 == 35; }

struct Listed {
  unsigned pids[kMost];
  unsigned count;
};

Listed listed_by_gpu[kMost];

void sample(nvmlDevice_t gpu, Listed& listed, unsigned second, bool prints) {
  nvmlUtilization_t load;
  nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
  nvmlTemperature_t temperature{.version = nvmlTemperature_v1};
  unsigned milliwatts = 0;
  nvmlDeviceGetUtilizationRates(gpu, &load);
  nvmlDeviceGetMemoryInfo_v2(gpu, &memory);
  nvmlDeviceGetTemperatureV(gpu, &temperature);
  nvmlDeviceGetPowerUsage(gpu, &milliwatts);

  nvmlProcessInfo_v2_t processes[kMost];
  nvmlProcessUtilizationSample_t loads[kMost];
  unsigned count = 0;
  if (second % 9 == 0) nvmlDeviceGetEnforcedPowerLimit(gpu, &milliwatts);
  count = kMost;
  nvmlDeviceGetProcessUtilization(gpu, loads, &count, 0);
  // While memory is steady, gpuvane lists compute processes every 20 s, and other clients every 2 min.
  if (second % 120 == 0) {
    nvmlDeviceGetGraphicsRunningProcesses_v2(gpu, &(count = 0), processes);
    nvmlDeviceGetMPSComputeRunningProcesses_v2(gpu, &(count = 0), processes);
  }
  if (second % 20 == 0) {
    nvmlDeviceGetComputeRunningProcesses_v2(gpu, &(count = kMost), processes);
    for (listed.count = 0; listed.count < count; ++listed.count)
      listed.pids[listed.count] = processes[listed.count].pid;
  }
  for (unsigned i = 0; i < listed.count; ++i) {
    kill(static_cast<pid_t>(listed.pids[i]), 0);  // whether it has ended
    if (is_time_to_identify(second)) identify_process(listed.pids[i]);
    if (prints) std::printf("%u\n", listed.pids[i]);
  }
}

void listen_for_xids(nvmlDevice_t gpu) {
  nvmlEventSet_t events = nullptr;
  nvmlEventData_t event;
  nvmlEventSetCreate(&events);
  nvmlDeviceRegisterEvents(gpu, nvmlEventTypeXidCriticalError, events);
  nvmlEventSetWait_v2(events, &event, 0);
}

struct Activity {
  nvmlGpmSample_t earlier;
  nvmlGpmSample_t later;
};

Activity activity_by_gpu[kMost];

void start_activity(nvmlDevice_t gpu, Activity& activity) {
  nvmlGpmSampleAlloc(&activity.earlier);
  nvmlGpmSampleAlloc(&activity.later);
  nvmlGpmSampleGet(gpu, activity.earlier);
}

void sample_activity(nvmlDevice_t gpu, Activity& activity) {
  static nvmlGpmMetricsGet_t query{.version = NVML_GPM_METRICS_GET_VERSION, .numMetrics = 3};
  query.metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL;
  query.metrics[1].metricId = NVML_GPM_METRIC_ANY_TENSOR_UTIL;
  query.metrics[2].metricId = NVML_GPM_METRIC_DRAM_BW_UTIL;
  query.sample1 = activity.earlier;
  query.sample2 = activity.later;
  nvmlGpmSampleGet(gpu, activity.later);
  nvmlGpmMetricsGet(&query);
  activity = {activity.later, activity.earlier};
}

[[noreturn]] void monitor(const nvmlDevice_t* gpus, unsigned count) {
  for (unsigned i = 0; i < count; ++i) listen_for_xids(gpus[i]);
  for (unsigned i = 0; i < count; ++i) start_activity(gpus[i], activity_by_gpu[i]);
  timespec tick{};
  clock_gettime(CLOCK_MONOTONIC, &tick);
  for (unsigned second = 0;; ++second, ++tick.tv_sec) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &tick, nullptr);
    for (unsigned i = 0; i < count; ++i) {
      unsigned long long number = 0;
      sample(gpus[i], listed_by_gpu[i], second, false);
      nvmlDeviceGetTotalEnergyConsumption(gpus[i], &number);
      nvmlDeviceGetCurrentClocksEventReasons(gpus[i], &number);
      sample_activity(gpus[i], activity_by_gpu[i]);
    }
    read_file("/proc/stat");
    read_file("/proc/meminfo");
  }
}

}  // namespace

int main(int argc, char** argv) {
  unsigned count = 0;
  if (argc != 2 || nvmlInit_v2() != NVML_SUCCESS || nvmlDeviceGetCount_v2(&count) != NVML_SUCCESS) return 1;
  char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
  nvmlSystemGetDriverVersion(version, sizeof version);
  nvmlDevice_t gpus[kMost];
  for (unsigned i = 0; i < count; ++i) gpus[i] = open_gpu(i);

  if (std::strcmp(argv[1], "monitor") == 0) monitor(gpus, count);
  for (unsigned i = 0; i < count; ++i) sample(gpus[i], listed_by_gpu[i], 0, true);
}
