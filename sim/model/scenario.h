#pragma once

// What a scenario file says. docs/simulator.md lists its keys. Times are seconds since a process first called NVML.

#include <bitset>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nvml.h>

#include "model/cards.h"
#include "model/functions.h"

namespace sim {

inline constexpr std::size_t kMaxGpus = 256;
inline constexpr double kNever = std::numeric_limits<double>::infinity();

// A process's use of one card.
struct Client {
  enum class Kind { compute, graphics, compute_and_graphics, mps };

  unsigned pid = 0;
  Kind kind = Kind::compute;
  std::optional<unsigned> mig_device;
  double memory_mib = 0;
  double load = 0;      // 0 to 1
  bool hidden = false;  // it is in another pid namespace, so that it uses the card but no list has it
  double sm_share = 1;  // of the card's SMs, how many its kernels use
  bool waits_in_collective = false;
  double queued_until = 0;  // when the kernels that it has launched will be done, on the monotonic clock

  // A collective is a kernel too, which spins until the other ranks have come. It starts when the queue is empty.
  double load_at(double time) const { return time < queued_until || waits_in_collective ? 1 : load; }
  double work_at(double time) const {
    return time >= queued_until && waits_in_collective ? 0 : load_at(time) * sm_share;
  }
};

// The ways in which the driver is as slow, late and coarse as real ones. A scenario without them gets a quick driver,
// whose calls cost nothing and whose readings are exact.
struct Realism {
  // Which calls take turns with those of all other processes and cards.
  enum class Lock { none, lists, all };

  Lock lock = Lock::lists;
  std::optional<double> call_s;  // one cost for every call about a card, in place of those in nvml/call_costs.h
  double start_s = 0.4;
  double context_mib = 500;
  double utilization_window_s = 1;
};

struct GpuSpec {
  const Card* card = nullptr;
  std::optional<Realism> realism;  // the scenario's
  unsigned index = 0;              // among the cards that this process may see
  unsigned minor_number = 0;       // among all the machine's cards
  nvmlComputeMode_t compute_mode = NVML_COMPUTEMODE_DEFAULT;
  std::string name;
  std::string uuid;
  // Use that belongs to no process.
  double load = 0;
  double memory_mib = 0;
  double noise_percent = 0;
  unsigned encoder_percent = 0;
  unsigned decoder_percent = 0;
  std::optional<unsigned> pcie_lanes;
  std::optional<unsigned long long> throttle_reasons;
  bool hides_process_memory = false;              // as under WSL2
  bool hides_mig_parent = false;                  // as from an unprivileged container
  std::map<unsigned, unsigned long long> fields;  // by NVML field id
  std::vector<Client> processes;

  std::string mig_uuid(unsigned mig_device) const;
};

struct Fault {
  std::optional<unsigned> gpu;
  std::optional<std::bitset<kFunctions.size()>> functions;  // without them, every call that takes a device
  std::optional<unsigned> field;                            // with it, only that entry of nvmlDeviceGetFieldValues
  double from = 0;
  double until = kNever;

  bool hangs = false;
  bool crashes = false;
  bool is_absurd = false;  // the call succeeds, with a reading that no card can have
  double delay = 0;
  nvmlReturn_t code = NVML_SUCCESS;

  bool strikes(Function function, std::optional<unsigned> called_gpu, double time) const;
};

struct Xid {
  unsigned gpu = 0;
  unsigned code = 0;
  double at = 0;
};

struct Scenario {
  std::string driver;
  std::pair<int, int> driver_number;  // {535, 86}
  unsigned reloads = 0;
  std::optional<Realism> realism;
  std::vector<GpuSpec> gpus;
  std::vector<Fault> faults;
  std::vector<Xid> xids;

  // When a fault next begins or ends, or an Xid is raised.
  double next_change_after(double time) const;
};

// These throw std::runtime_error with a message fit for the user.
std::string scenario_path();
// With GPUVANE_SIM_CARDS set, as in "2,3", it has only those cards, numbered from 0 as under a device cgroup.
Scenario load_scenario(const std::string& path);

}  // namespace sim
