#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/gpu.h"
#include "tools/cuda_devices.h"

namespace sim {

// What would be an error from CUDA, as against one in the simulation's set-up.
struct CudaError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Keeps a core busy until then, as CUDA does while it waits.
void spin_until(double time);

// What CUDA is to a process: its contexts on the simulated cards. Each call is about the selected device.
class CudaProcess {
 public:
  CudaProcess();

  void select(std::size_t device);
  // A negative size frees.
  bool try_allocate(double mib);
  void allocate(double mib);
  void change(const std::function<void(Client&, double)>& edit);
  void use_sms(double share);
  void wait_in_collective(bool waits);
  // Queues a kernel behind those that were launched before.
  void launch(double seconds);
  // When the queue will be empty.
  double queued_until();
  // Stops drawing power now. Otherwise the cards would count as busy until somebody noticed that we had gone.
  void stop();

 private:
  Gpu gpu();
  Context& context(const Gpu& gpu);

  const std::string path_ = scenario_path();
  SharedState& state_ = SharedState::open(path_);
  std::uint32_t revision_ = state_.revision;
  Scenario scenario_ = load_scenario(path_);
  const std::vector<CudaDevice> devices_;
  std::vector<Context*> contexts_;
  std::size_t current_ = 0;
};

}  // namespace sim
