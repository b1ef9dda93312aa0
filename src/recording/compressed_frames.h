#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/frame.h"
#include "recording/container.h"
#include "recording/encoder.h"

namespace gpuvane {

// Keeps frames in memory, compressed to about a hundredth of their size as structs. They are stored as chunks of the
// recording format that can each be decoded alone, so reading can start anywhere. The oldest chunks are dropped once
// the buffer exceeds `most_bytes` or they are older than `keep`.
class CompressedFrameBuffer final : public FrameSink {
 public:
  CompressedFrameBuffer(std::size_t most_bytes, Duration keep) : most_bytes_(most_bytes), keep_(keep) {}

  void add(const Frame& frame) override;

  // Frames are numbered from 0 as they are added. Those from begin() up to end() are kept.
  std::uint64_t begin() const { return chunks_.empty() ? sealed_ : chunks_.front().first; }
  std::uint64_t end() const { return added_; }

  // Returns frame `number`, which must still be kept, and the later frames of the same chunk. If a frame had no time
  // when it was added, its time reads as zero. Frames that shared a reading of their job still do, even from one call
  // to the next.
  std::vector<Frame> read_from(std::uint64_t number);

  // Gives `sink` every frame that is kept.
  void play(FrameSink& sink);

 private:
  struct Chunk {
    std::uint64_t first;
    Duration last_elapsed;
    std::string bytes;
    std::uint64_t first_job;
  };

  void seal();
  std::vector<Frame> unpack(const Chunk& chunk);

  std::size_t most_bytes_;
  Duration keep_;
  recording::Encoder encoder_;
  recording::ChunkPacker packer_;
  std::deque<Chunk> chunks_;
  std::size_t bytes_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t sealed_ = 0;
  Duration last_elapsed_{};

  // The readings of the job are numbered from 1.
  std::shared_ptr<const JobSample> last_job_;
  std::uint64_t jobs_ = 0;
  std::uint64_t first_job_ = 0;                                    // of the open chunk, or 0
  std::map<std::uint64_t, std::weak_ptr<const JobSample>> given_;  // those that a reader may still hold
};

}  // namespace gpuvane
