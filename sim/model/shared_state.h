#pragma once

// What the processes of one simulation share: the file <scenario>.state, mapped by each. There is no server, and any
// process may be killed at any time, so every lock in it is one that the kernel frees when its owner dies.

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "model/functions.h"
#include "model/scenario.h"

namespace sim {

// Seconds on the monotonic clock, which all processes share.
double now();
void sleep_for(double seconds);

class RobustMutex {
 public:
  void initialize();
  void lock();
  bool try_lock();
  void unlock();

 private:
  pthread_mutex_t mutex_;
};

// The use of a card, or of one of its MIG GPU instances.
struct Usage {
  double load = 0;  // 0 to 1: the share of the time in which any kernel runs
  double work = 0;  // 0 to `load`: the same, weighted by the share of the SMs that compute
  double used_mib = 0;
  double busy_s = 0;    // the integral of `load`
  double worked_s = 0;  // the integral of `work`
};

struct Activity {
  double time = 0;
  Usage whole;
  std::array<Usage, kGpuInstanceIds> gpu_instances;
  double power_w = 0;
  double energy_j = 0;
  unsigned long long throttle_reasons = 0;
  double power_capped_s = 0;
  double too_hot_s = 0;
};

// A workload's CUDA context on a card. The workload keeps `alive` locked, so other processes can tell that it has died
// without a system call.
struct Context {
  RobustMutex alive;
  bool taken = false;
  Client client;
};

// A real card renews its counters in steps of this many seconds.
inline constexpr double kSensorStepS = 0.1;

// A card's running totals at the end of one such step.
struct StepTotals {
  double energy_j = 0;
  double busy_s = 0;
  double worked_s = 0;
};

struct CardState {
  Activity activity;
  std::array<StepTotals, 16> recent_steps;  // by the step's number, modulo the size
  std::size_t context_count = 0;            // none after these has ever been taken
  std::array<Context, 256> contexts;
};

// A new file is all zeros, and sparse. Only the mutexes need more than that.
struct SharedState {
  // Maps the state of the scenario at `scenario_path` for the rest of the process's life. Throws std::runtime_error.
  static SharedState& open(const std::string& scenario_path);

  // Tells every process to read the scenario again.
  void announce_revision();
  void wait_for_revision_after(std::uint32_t seen, double timeout_s);

  std::atomic<std::uint32_t> revision;
  std::atomic<std::uint32_t> reloads;
  std::atomic<std::uint64_t> hangs;
  std::array<std::atomic<std::uint64_t>, kFunctions.size()> calls;
  RobustMutex driver_lock;                      // what NVIDIA's kernel module holds over all GPUs
  std::atomic<std::uint64_t> driver_locked_us;  // the sum of the costs of the calls that took it
  std::array<RobustMutex, kMaxGpus> card_mutexes;
  std::array<CardState, kMaxGpus> cards;
};

}  // namespace sim
