#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "model/frame.h"
#include "recording/container.h"
#include "recording/encoder.h"

namespace gpuvane {

// Frames kept in memory, as chunks of the recording format that each stand alone: a hundredth of their size as
// structs, and readable from any point. Past either bound the oldest chunks are dropped.
class CompressedFrameBuffer final : public FrameSink {
 public:
  CompressedFrameBuffer(std::size_t most_bytes, Duration keep) : most_bytes_(most_bytes), keep_(keep) {}

  void add(const Frame& frame) override;

  // Frames are numbered from 0 as they are added. Those from begin() up to end() are kept.
  std::uint64_t begin() const { return chunks_.empty() ? sealed_ : chunks_.front().first; }
  std::uint64_t end() const { return added_; }

  // Frame `number`, which must be kept, and those after it in its chunk. A time that a frame lacked reads as zero.
  std::vector<Frame> read_from(std::uint64_t number);

  // Gives `sink` every frame that is kept.
  void play(FrameSink& sink);

 private:
  struct Chunk {
    std::uint64_t first;
    Duration last_elapsed;
    std::string bytes;
  };

  void seal();

  std::size_t most_bytes_;
  Duration keep_;
  recording::Encoder encoder_;
  recording::ChunkPacker packer_;
  std::deque<Chunk> chunks_;
  std::size_t bytes_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t sealed_ = 0;
  Duration last_elapsed_{};
};

}  // namespace gpuvane
