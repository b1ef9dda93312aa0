#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backends/backend.h"
#include "engine/device_channel.h"
#include "engine/process_directory.h"
#include "host/host.h"
#include "model/gpu_selection.h"

namespace gpuvane {

struct EngineOptions {
  std::vector<Backend> backends = all_backends();
  Platform platform;
  std::optional<CommandTree> command;  // whose processes get `of_command`

  // Without persistence mode a driver takes seconds to start. Meanwhile this is asked, about 20 times a second, whether
  // to go on waiting. By default the wait ends after kLongestStartUp.
  std::function<bool(Duration waited)> keep_waiting;
};

inline constexpr Duration kLongestStartUp = 30s;

// The machine's GPUs. It reads nothing by itself: a Sampler or a Watch does, and any number of them can share it.
class Engine {
 public:
  // Fails if there is no GPU, saying what each backend looked for.
  static Result<std::unique_ptr<Engine>> start(const EngineOptions& options);

  // By index. A device that has not answered yet has no name or UUID.
  std::vector<Device> devices() const;

  // The indices of the GPUs that exist but may not be opened; they are not among the devices.
  const std::vector<int>& forbidden() const { return forbidden_; }

  // The selected indices. Naming a forbidden GPU is an error.
  Result<std::vector<int>> select(const GpuSelection& selection) const;

  const std::string& host() const { return host_; }
  const Platform& platform() const { return platform_; }
  const Clock& clock() const { return *platform_.clock; }

 private:
  friend class Sampler;

  explicit Engine(const EngineOptions& options);

  std::string host_ = host_name();
  Platform platform_;
  ThreadPool pool_;
  std::vector<std::unique_ptr<DeviceChannel>> channels_;
  std::vector<int> forbidden_;
  ProcessDirectory processes_;
};

}  // namespace gpuvane
