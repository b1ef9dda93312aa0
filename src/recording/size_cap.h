#pragma once

#include <cstdint>

#include "model/frame.h"

namespace gpuvane {

// The cap on the recording of a job of `sweep` or `submit`.
inline constexpr std::uint64_t kMostJobRecordingBytes = std::uint64_t{64} << 20;

// Keeps a recording under a size, however long the run is. It takes every frame until half of the room is used. From
// then on it takes ever fewer: one in four when a quarter is left, one in sixteen at an eighth. So the room lasts, and
// the recording still reaches to the end of the run.
class SizeCap {
 public:
  explicit SizeCap(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // Whether to add this frame to a recording that has `bytes` so far.
  bool admits(const Frame& frame, std::uint64_t bytes);

 private:
  std::uint64_t most_bytes_;
  std::uint64_t skipped_ = 0;  // since the last frame that was admitted
};

}  // namespace gpuvane
