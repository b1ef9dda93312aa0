#include "recording/compressed_frames.h"

#include <algorithm>
#include <new>

#include "recording/byte_sources.h"
#include "recording/recording.h"

namespace gpuvane {
namespace {

// These sizes are a compromise. Small chunks waste memory, because each repeats the names of all devices and processes.
// Large chunks make seeking slow, because a chunk is always unpacked whole.
constexpr std::uint64_t kFramesPerBufferChunk = 128;
constexpr std::size_t kFullBufferChunkBytes = std::size_t{256} << 10;

struct FrameCollector final : FrameSink {
  void add(const Frame& frame) override { frames.push_back(frame); }

  std::vector<Frame> frames;
};

}  // namespace

void CompressedFrameBuffer::add(const Frame& frame) {
  if (added_++ == sealed_) encoder_.forget_texts();
  encoder_.add(frame);
  if (frame.job && std::exchange(last_job_, frame.job) != frame.job) ++jobs_;
  if (frame.job && first_job_ == 0) first_job_ = jobs_;
  last_elapsed_ = frame.elapsed.value_or(0s);
  if (added_ - sealed_ == kFramesPerBufferChunk || encoder_.size() >= kFullBufferChunkBytes) seal();
}

std::vector<Frame> CompressedFrameBuffer::read_from(std::uint64_t number) {
  seal();
  const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, number, {}, &Chunk::first));
  std::vector<Frame> frames = unpack(chunk);
  frames.erase(frames.begin(), frames.begin() + std::min<std::uint64_t>(number - chunk.first, frames.size()));
  return frames;
}

void CompressedFrameBuffer::play(FrameSink& sink) {
  seal();
  std::shared_ptr<const JobSample> last_job;  // held so that the next chunk can share it
  for (const Chunk& chunk : chunks_) {
    for (const Frame& frame : unpack(chunk)) {
      sink.add(frame);
      if (frame.job) last_job = frame.job;
    }
  }
}

std::vector<Frame> CompressedFrameBuffer::unpack(const Chunk& chunk) {
  FrameCollector all;
  std::ignore = read_recording(bytes_of(chunk.bytes), all);  // cannot fail, since we packed these bytes ourselves
  std::erase_if(given_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const JobSample> last_unpacked;
  std::uint64_t number = chunk.first_job - 1;
  for (Frame& frame : all.frames) {
    if (!frame.job) continue;
    if (std::exchange(last_unpacked, frame.job) != frame.job) ++number;
    if (auto held = given_[number].lock()) frame.job = std::move(held);
    given_[number] = frame.job;
  }
  return std::move(all.frames);
}

void CompressedFrameBuffer::seal() {
  if (added_ == sealed_) return;
  std::string bytes = packer_.pack(encoder_.take_payload());
  if (bytes.empty()) throw std::bad_alloc();
  bytes.shrink_to_fit();
  bytes_ += bytes.size();
  chunks_.push_back({std::exchange(sealed_, added_), last_elapsed_, std::move(bytes), std::exchange(first_job_, 0)});
  while (chunks_.size() > 1 && (bytes_ > most_bytes_ || last_elapsed_ - chunks_.front().last_elapsed > keep_)) {
    bytes_ -= chunks_.front().bytes.size();
    chunks_.pop_front();
  }
}

}  // namespace gpuvane
