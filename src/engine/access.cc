#include "engine/access.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/sampler.h"
#include "host/host.h"

namespace gpuvane {

Result<std::unique_ptr<Engine>> start_machine_engine(const OnMessage& say, EngineOptions options,
                                                     const std::function<bool()>& give_up) {
  bool has_said_slow = false;
  options.platform.root = system_root();
  options.keep_waiting = [&](Duration waited) {
    if (waited >= 1s && !std::exchange(has_said_slow, true)) {
      say("the GPU driver is slow to start; is persistence mode off?");
    }
    return !give_up || !give_up();
  };
  return Engine::start(options);
}

Result<std::vector<int>> select_permitted_gpus(const Engine& engine, const GpuSelection& selection,
                                               const OnMessage& say) {
  if (selection.selects_all()) {
    for (const int index : engine.forbidden()) say(fmt::format("GPU {} is left out: no permission to open it", index));
  }
  return engine.select(selection);
}

Frame sample_all_fields(Engine& engine, const std::vector<int>& gpus) {
  Sampler sampler(engine, gpus, {.fields = FieldSet::all_of_gpu(), .processes = true, .provenance = true});
  Frame frame = sampler.sample_patiently();
  // NVIDIA's profiling counters have values only from the second sample on.
  const auto is_warming_up = [](const DeviceSample& gpu) {
    return gpu.state == DeviceState::ok && gpu.metrics[Field::sm_active_percent].status() == Status::no_data;
  };
  if (std::ranges::none_of(frame.gpus, is_warming_up)) return frame;
  std::this_thread::sleep_for(300ms);
  return sampler.sample_patiently();
}

Result<> check_some_gpu_is_left(const Frame& frame) {
  const auto is_lost = [](const DeviceSample& gpu) { return gpu.state == DeviceState::lost; };
  if (frame.gpus.empty() || !std::ranges::all_of(frame.gpus, is_lost)) return {};
  const DeviceSample& first = frame.gpus.front();
  return failure("{} lost: {}. The kernel log (dmesg) may say why",
                 frame.gpus.size() == 1 ? fmt::format("GPU {} is", first.index()) : "every GPU is", first.error);
}

}  // namespace gpuvane
