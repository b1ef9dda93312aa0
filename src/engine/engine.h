#pragma once

// The engine turns the backends' driver calls, any of which may block for good, into frames that arrive on time.
//
//   Engine         finds the GPUs once, and owns a DeviceChannel for each.
//   DeviceChannel  makes one GPU's driver calls on a Worker, so that a call that hangs costs only that GPU's row. Its
//                  ReadPlan leaves out the calls whose last answer is still good.
//   Sampler        asks all its channels at once, waits while they keep answering, and makes a frame of the answers.
//   Watch          runs a Sampler at a fixed period, on a thread of its own. It can add a job's processes to
//                  each frame, as job/job_reader.h describes.
//
// Nothing is read unless a Sampler asks for it, and requests that overlap share their driver calls. Threads that make
// driver calls are never joined, so neither a hung GPU nor its thread can hold up Ctrl-C or the program's exit.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backends/backend.h"
#include "backends/driver_budget.h"
#include "engine/device_channel.h"
#include "engine/process_directory.h"
#include "host/host.h"
#include "model/gpu_selection.h"

namespace gpuvane {

struct EngineOptions {
  std::vector<Backend> backends = all_backends();
  Platform platform;
  // If this names only indices, no other card is opened, nor any backend whose cards are numbered after them.
  GpuSelection needed;
  double driver_share = kMonitorDriverShare;
  std::optional<CommandTree> command;  // the monitored command, whose processes are marked `of_command`

  // Without persistence mode a driver takes seconds to start. Meanwhile this is called about 20 times a second, and can
  // end the wait by returning false. The wait ends after kLongestStartUp in any case.
  std::function<bool(Duration waited)> keep_waiting;
};

inline constexpr Duration kLongestStartUp = 30s;

// The machine's GPUs. It reads nothing by itself: a Sampler or a Watch does, and any number of them can share it.
class Engine {
 public:
  // Fails if there is no GPU, saying what each backend looked for.
  static Result<std::unique_ptr<Engine>> start(const EngineOptions& options);

  // In the order of their indices. A device that has not answered yet has no name or UUID.
  std::vector<Device> devices() const;

  // The indices of the GPUs that exist but may not be opened; they are not among the devices.
  const std::vector<int>& forbidden() const { return forbidden_; }

  // For each backend that found no GPU, what it looked for or why it failed.
  const std::vector<std::string>& backend_errors() const { return backend_errors_; }

  // Returns the indices of the selected GPUs. Naming a forbidden GPU is an error.
  Result<std::vector<int>> select(const GpuSelection& selection) const;

  const std::string& host() const { return host_; }
  const Platform& platform() const { return platform_; }
  const Clock& clock() const { return *platform_.clock; }

 private:
  friend class Sampler;
  friend class Watch;

  explicit Engine(const EngineOptions& options);

  std::string host_ = host_name();
  Platform platform_;
  ThreadPool pool_;
  std::vector<std::unique_ptr<DeviceChannel>> channels_;
  std::vector<int> forbidden_;
  std::vector<std::string> backend_errors_;
  ProcessDirectory processes_;
};

}  // namespace gpuvane
