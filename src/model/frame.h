#pragma once

// The data model, which every source produces and every consumer reads.
//
// A Frame is a snapshot of one host. It has a HostSample, and a DeviceSample for each GPU, which in turn lists that
// GPU's MIG instances and processes. Each of those four has an identity and a Metrics (model/metrics.h), which maps
// fields of the one table (model/field_table.h) to values. A Value (model/value.h) is either a number or the reason why
// there is none, so an unknown reading cannot be mistaken for zero. While a command is monitored, a frame also has a
// JobSample (model/job.h).
//
// The live engine, a recording and an imported log all push frames into a FrameSink, and the sink cannot tell which of
// them it is listening to. Facts that seldom change, such as a Device or a ProcessIdentity, are shared between frames
// through pointers to const. All text in a frame has been through printable(), so it is safe to show in a terminal.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/job.h"
#include "model/metrics.h"
#include "model/probe.h"
#include "model/process_identity.h"
#include "model/value.h"

namespace gpuvane {

inline constexpr std::size_t kMaxDevices = 256;
inline constexpr std::size_t kMaxProcesses = 65'536;

// No CUDA context is smaller than this, and an idle card shows a few MiB at most.
inline constexpr double kSmallestContextMib = 32;

// A card counts as holding a job once it has this much more in use than it had without one.
inline constexpr double kEmptyCardMib = 256;

// If this much memory belongs to no listed process, the list lacks some. Less may be the driver's own.
inline constexpr double kLeastUnlistedMib = 1024;

// Whether memory in use has risen so far above an earlier peak that the processes are worth listing at once.
constexpr bool is_new_peak(double used_mib, double peak_mib) {
  constexpr double kLeastRiseMib = 256;
  constexpr double kLeastRise = 1.1;
  return used_mib >= peak_mib + kLeastRiseMib && used_mib >= peak_mib * kLeastRise;
}

// Facts about a GPU that cost extra driver calls and that few commands need. Text that is unknown is empty.
struct DeviceDetails {
  std::string brand;
  std::string serial;
  std::string firmware_version;
  std::string library_version;      // the version of NVML
  std::optional<int> cuda_version;  // the newest that the driver supports; 12040 means 12.4
  std::optional<int> minor_number;  // N of /dev/nvidiaN
  std::string compute_capability;   // "9.0"
  // Each has a device's id in its upper 16 bits, and a vendor's in the lower.
  std::optional<std::uint32_t> pci_id;
  std::optional<std::uint32_t> pci_subsystem_id;

  friend bool operator==(const DeviceDetails&, const DeviceDetails&) = default;
};

// How a vendor's runtime, such as ROCm or Level Zero, knows a card. backends/visible_devices.h applies masks to this.
struct RuntimeIdentity {
  // The card's numbers in the runtime, one for each of its partitions. If this is empty, the number is the card's
  // position among its vendor's cards.
  std::vector<int> numbers;
  bool takes_uuid = false;   // a mask may name the card by its UUID
  bool is_withheld = false;  // the runtime cannot open the card, as in a container that was given other cards
  int tiles = 1;             // an Intel Max card has two, which its runtime can show as two devices
  int functions = 1;         // with SR-IOV, the runtime counts the card once for each PCI function that it can open

  friend bool operator==(const RuntimeIdentity&, const RuntimeIdentity&) = default;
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

  // Recordings and logs do not store the members from here on.
  bool is_integrated = false;  // it shares the host's memory
  // The operating system manages its memory, which therefore still counts as used after a process has ended.
  bool keeps_cached_pages = false;
  RuntimeIdentity runtime;
  DeviceDetails details;  // empty until a query has asked for them

  friend bool operator==(const Device&, const Device&) = default;
};

enum class DeviceState { ok, asleep, unresponsive, lost };

std::string_view state_name(DeviceState state);
std::optional<DeviceState> find_state(std::string_view name);

// A process's buffers in one kind of memory, in bytes.
struct MemoryRegion {
  std::string name;  // the driver's: "vram0", "system0", "gtt"
  std::optional<std::uint64_t> total;
  std::optional<std::uint64_t> shared;
  std::optional<std::uint64_t> resident;
  std::optional<std::uint64_t> purgeable;
  std::optional<std::uint64_t> active;
};

// The details that a DRM driver reports about a process, beyond its totals. Recordings do not store them.
struct ProcessBreakdown {
  struct Engines {
    Field load;           // names the class of engines by its load field, such as `render_percent`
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
  // The identity is null when the pid names no process here, as when the driver reports a pid of another namespace.
  std::shared_ptr<const ProcessIdentity> identity;
  std::shared_ptr<const ProcessBreakdown> breakdown;  // may be null
  // These say whether the process holds a compute context and a graphics context. Only NVIDIA's driver reports that,
  // and recordings do not store it, so both are true when it is unknown.
  bool may_compute = true;
  bool may_draw = true;
};

// Says where a value comes from and, if it is missing or inexact, why. `gpuvane doctor` shows it.
struct Provenance {
  std::optional<Field> field;  // empty when this describes the list of processes
  std::string source;          // the file or call that gave the value, or that was tried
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
  std::string error;  // why the device is lost, or why a device that is `ok` could not be read
  Metrics metrics;
  // Says whether `processes` is complete. An empty list means that there are no processes only when this is `ok`.
  Status process_status = Status::no_data;
  std::vector<Process> processes;
  std::vector<Instance> instances;
  std::vector<int> xids;               // the Xid errors raised since the previous frame
  std::vector<Provenance> provenance;  // filled only if the query asked for it

  int index() const { return device->index; }

  // Whether no process is missing from the list, other than one that has started since the driver was last asked.
  bool has_whole_list() const { return process_status == Status::ok || process_status == Status::estimated; }
};

// The machine as a whole, at one time.
struct HostSample {
  std::string name;  // empty if the source does not name the host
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

// A GPU's energy counter, read between two frames: after a mark, or when the run ends.
struct EnergyReading {
  Duration elapsed{};
  int gpu = 0;
  double joules = 0;
};

inline constexpr std::size_t kMostEnergyReadings = 65'536;  // between two frames

// One sample of the host and of every monitored GPU. The GPUs are in the order of their indices.
struct Frame {
  std::optional<WallTime> time;     // a log may have no dates
  std::optional<Duration> elapsed;  // since the first frame; never runs backwards, even if `time` does
  std::vector<DeviceSample> gpus;
  HostSample host;
  std::vector<Mark> marks;                     // the marks made since the previous frame
  std::vector<EnergyReading> energy_readings;  // those since the previous frame, in order
  std::shared_ptr<const JobSample> job;        // null unless a job is watched and could be read in time
  std::shared_ptr<const ProbeReports> probe;   // null without --probe
};

// Receives the frames of a run in order. The reference is valid only during the call, so a sink copies what it keeps.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void add(const Frame& frame) = 0;
};

}  // namespace gpuvane
