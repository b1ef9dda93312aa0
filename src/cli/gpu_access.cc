#include "cli/gpu_access.h"

#include "base/duration_text.h"
#include "cli/console.h"
#include "host/host.h"

namespace gpuvane {

Result<std::unique_ptr<Engine>> start_engine(std::optional<CommandTree> command, const std::function<bool()>& give_up) {
  bool has_said_slow = false;
  const auto keep_waiting = [&](Duration waited) {
    if (waited >= 1s && !std::exchange(has_said_slow, true)) {
      say(fmt::format("the GPU driver is slow to start (is persistence mode off?); waiting up to {}",
                      format_duration(kLongestStartUp)));
    }
    return !give_up || !give_up();
  };
  return Engine::start({.platform = {.root = system_root()}, .command = command, .keep_waiting = keep_waiting});
}

Result<std::vector<int>> select_gpus(const Engine& engine, const GpuSelection& selection) {
  if (selection.selects_all()) {
    for (const int index : engine.forbidden()) say(fmt::format("GPU {} is left out: no permission to open it", index));
  }
  return engine.select(selection);
}

Result<> check_some_gpu_is_left(const Frame& frame) {
  const auto is_lost = [](const DeviceSample& gpu) { return gpu.state == DeviceState::lost; };
  if (frame.gpus.empty() || !std::ranges::all_of(frame.gpus, is_lost)) return {};
  const DeviceSample& first = frame.gpus.front();
  return failure("{} lost: {}. The kernel log (dmesg) may say why",
                 frame.gpus.size() == 1 ? fmt::format("GPU {} is", first.index()) : "every GPU is", first.error);
}

}  // namespace gpuvane
