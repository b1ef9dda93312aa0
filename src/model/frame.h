#pragma once

// The one data model. The engine, a recording and an imported log all yield frames, and whoever consumes them cannot
// tell which it was. All text in a frame has been through printable().

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/metrics.h"
#include "model/value.h"

namespace gpuvane {

inline constexpr std::size_t kMaxDevices = 256;
inline constexpr std::size_t kMaxProcesses = 65'536;

// Facts about a GPU that cost a driver call and that few want. Text that is unknown is empty.
struct DeviceDetails {
  std::string brand;
  std::string serial;
  std::string firmware_version;
  std::string library_version;      // NVML's
  std::optional<int> cuda_version;  // the newest that the driver runs; 12040 is 12.4
  std::optional<int> minor_number;  // N of /dev/nvidiaN

  friend bool operator==(const DeviceDetails&, const DeviceDetails&) = default;
};

// What does not change about a GPU. Text that is unknown is empty.
struct Device {
  int index = 0;
  std::string uuid;
  std::string name;
  std::string vendor;
  std::string driver;
  std::string driver_version;
  std::string pci;  // "0000:18:00.0"

  // Recordings and logs lack the rest.
  bool is_integrated = false;  // it shares the host's memory
  // What its vendor's visible-devices variable calls it, if that can differ from its rank among the vendor's devices.
  std::string runtime_id;
  DeviceDetails details;  // empty until a query has asked for them

  friend bool operator==(const Device&, const Device&) = default;
};

enum class DeviceState { ok, asleep, unresponsive, lost };

std::string_view state_name(DeviceState state);
std::optional<DeviceState> find_state(std::string_view name);

// Who a process is, from /proc.
struct ProcessIdentity {
  std::string user;
  std::string name;
  std::string command;
  std::string container;
  std::string slurm_job;
  bool of_command = false;  // it is the monitored command, or descends from it

  friend bool operator==(const ProcessIdentity&, const ProcessIdentity&) = default;
};

// A process's buffers in one kind of memory, in bytes.
struct MemoryRegion {
  std::string name;  // the driver's: "vram0", "system0", "gtt"
  std::optional<std::uint64_t> total;
  std::optional<std::uint64_t> shared;
  std::optional<std::uint64_t> resident;
  std::optional<std::uint64_t> purgeable;
  std::optional<std::uint64_t> active;
};

// What a DRM driver tells of a process beyond its totals. Recordings lack it.
struct ProcessBreakdown {
  struct Engines {
    Field load;           // which class they are, as in `render_percent`
    double busy_percent;  // summed over the class's engines, so that it can pass 100
  };

  std::vector<Engines> engines;
  std::vector<MemoryRegion> regions;
};

// One process's use of one GPU.
struct Process {
  int pid = 0;
  Metrics metrics;       // memory_used_mib and utilization_percent, on this GPU
  std::string instance;  // the UUID of its MIG instance, if it runs in one
  // Null when the pid means nothing here, as when the driver reports another namespace's.
  std::shared_ptr<const ProcessIdentity> identity;
  std::shared_ptr<const ProcessBreakdown> breakdown;  // may be null
  // The kinds of context that it holds, which only NVIDIA's driver tells. Recordings lack them.
  bool may_compute = true;
  bool may_draw = true;
};

// Where a value comes from, or why it falls short.
struct Provenance {
  std::optional<Field> field;  // none for the list of processes
  std::string source;          // if there is no value, where it was looked for
  std::string reason;
  std::string remedy;
};

// A MIG instance, or a partition of an AMD GPU. Instances with the same `gpu_instance` share their memory, and each
// reports all of it.
struct Instance {
  std::string uuid;
  std::string profile;  // "2g.35gb"
  int gpu_instance = 0;
  int compute_instance = 0;
  Metrics metrics;  // memory_used_mib, memory_total_mib and sm_active_percent
};

// One GPU at one time.
struct DeviceSample {
  std::shared_ptr<const Device> device;  // never null
  DeviceState state = DeviceState::ok;
  std::string error;  // the driver's words for why the device is lost or cannot be read
  Metrics metrics;
  // Why `processes` may be incomplete. An empty list means "none" only when this is `ok`.
  Status process_status = Status::no_data;
  std::vector<Process> processes;
  std::vector<Instance> instances;
  std::vector<int> xids;               // errors raised since the frame before
  std::vector<Provenance> provenance;  // only if it was asked for

  int index() const { return device->index; }
};

// The machine as a whole, at one time.
struct HostSample {
  std::string name;  // empty if the source does not tell it
  // utilization_percent (of all its CPUs), io_wait_percent, memory_used_mib and memory_total_mib. Logs have none.
  Metrics metrics;
};

// The start of a phase.
struct Mark {
  std::string name;
  Duration elapsed{};

  friend bool operator==(const Mark&, const Mark&) = default;
};

// The mark that ends a phase without starting another.
inline constexpr std::string_view kBetweenPhases = "(between phases)";

// One round over the monitored GPUs, in the order of their indices.
struct Frame {
  std::optional<WallTime> time;     // a log may have no dates
  std::optional<Duration> elapsed;  // since the first frame; never runs backwards, even if `time` does
  std::vector<DeviceSample> gpus;
  HostSample host;
  std::vector<Mark> marks;  // made since the frame before
};

// Takes frames in order. A frame is valid only during the call.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void add(const Frame& frame) = 0;
};

}  // namespace gpuvane
