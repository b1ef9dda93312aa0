#pragma once

// What is known about a run apart from its frames.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct RunStart {
  std::string host;
  std::string command;  // empty if none was monitored
  // The GPUs that the command was probably given, or empty if that is not known. The other GPUs are watched too, in
  // case CUDA numbers the cards differently, but they are reported only if the command used them.
  std::vector<int> expected_gpus;
};

struct CommandExit {
  int status = 0;  // 128 + N for signal N
  Duration run_time{};
};

struct RunEnd {
  std::optional<CommandExit> exit;
  std::uint64_t missed_ticks = 0;
  std::optional<Duration> elapsed;             // when monitoring stopped, which ends the last phase
  std::vector<Mark> marks;                     // the marks made after the last frame
  bool is_excerpt = false;                     // true if the frames cover only a part of the run
  std::vector<EnergyReading> energy_readings;  // those after the last frame
  bool ends_with_command = false;  // sampling went on until the command ended, and was not limited by the user
  JobOutcome job;
};

}  // namespace gpuvane
