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
  // If not empty, the GPUs that the command was probably given. Others are watched too, in case CUDA numbers the cards
  // differently, and are reported only if the command used them.
  std::vector<int> expected_gpus;
};

struct CommandExit {
  int status = 0;  // 128 + N for signal N
  Duration run_time{};
};

struct RunEnd {
  std::optional<CommandExit> exit;
  std::uint64_t missed_ticks = 0;
  std::optional<Duration> elapsed;  // when monitoring stopped, which ends the last phase
  std::vector<Mark> marks;          // made after the last frame
  bool is_excerpt = false;          // the frames are only a stretch of the run
};

}  // namespace gpuvane
