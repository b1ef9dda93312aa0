#include "cli/gpu_access.h"

#include "cli/console.h"

namespace gpuvane {

Result<std::unique_ptr<Engine>> start_engine(EngineOptions options, const std::function<bool()>& give_up) {
  return start_machine_engine(say, std::move(options), give_up);
}

Result<std::vector<int>> select_gpus(const Engine& engine, const GpuSelection& selection) {
  return select_permitted_gpus(engine, selection, say);
}

}  // namespace gpuvane
