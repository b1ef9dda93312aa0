#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "backends/nvml/driver_process/driver_process.h"
#include "engine/access.h"
#include "history/store.h"

namespace gpuvane::history {

struct RecorderSettings {
  Duration interval = 1min;
  std::uint64_t most_bytes = std::uint64_t{500} << 20;
};

struct RecorderContext {
  nvml::DriverProgram driver_program;
  OnMessage say;
  OnMessage warn;
  std::function<void()> on_first_sample;  // runs on the thread that called record()
};

enum class RecorderOutcome { stopped, was_running_already };

// Records until a signal or stop_recorder() ends it. The store has one recorder at a time, so this does nothing if
// another has it.
Result<RecorderOutcome> record(const Store& store, const RecorderSettings& settings, RecorderContext context);

struct RunningRecorder {
  int pid = 0;  // 0 if it is in another pid namespace
  Duration interval{};
};

Result<std::optional<RunningRecorder>> find_recorder(const Store& store);

// Returns once it has written its last sample. Does nothing if there is none.
Result<> stop_recorder(const Store& store);

// The latest warning of the latest recorder, with its time, or "". A detached recorder has no other way to tell.
std::string last_warning(const Store& store);

}  // namespace gpuvane::history
