#pragma once

// What the commands that read live GPUs share.

#include <functional>
#include <memory>
#include <optional>

#include "cli/command.h"
#include "engine/engine.h"
#include "model/gpu_selection.h"

namespace gpuvane {

inline constexpr Option kGpusOption{"gpus", "LIST", "Indices, ranges or UUID prefixes, as in 0,2 or 0-3 (default: all)",
                                    'g'};

// Says so on stderr if the driver is slow to start. `give_up` is asked now and then meanwhile.
Result<std::unique_ptr<Engine>> start_engine(std::optional<CommandTree> command = std::nullopt,
                                             const std::function<bool()>& give_up = {});

// The selected indices. Says on stderr which GPUs are left out for lack of permission.
Result<std::vector<int>> select_gpus(const Engine& engine, const GpuSelection& selection);

// An error if every GPU of the frame is lost.
Result<> check_some_gpu_is_left(const Frame& frame);

}  // namespace gpuvane
