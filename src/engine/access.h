#pragma once

// The steps that every command takes to read this machine's GPUs, with the messages that the user gets on the way.

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace gpuvane {

// Shows the user one line.
using OnMessage = std::function<void(std::string_view message)>;

// Starts an engine on this machine, and says so if the driver is slow to start. While it waits, it calls `give_up`
// about 20 times a second, and fails if that returns true. `give_up` may be empty.
Result<std::unique_ptr<Engine>> start_machine_engine(const OnMessage& say, EngineOptions options,
                                                     const std::function<bool()>& give_up);

// Returns the indices of the selected GPUs, and says which are left out for lack of permission.
Result<std::vector<int>> select_permitted_gpus(const Engine& engine, const GpuSelection& selection,
                                               const OnMessage& say);

// Takes one frame with every field, and with the source of each value.
Frame sample_all_fields(Engine& engine, const std::vector<int>& gpus);

// Fails if every GPU of the frame is lost.
Result<> check_some_gpu_is_left(const Frame& frame);

}  // namespace gpuvane
