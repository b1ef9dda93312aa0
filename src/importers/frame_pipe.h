#pragma once

// Carries a log's frames to the sink. Analysing a frame takes about as long as parsing it, so once a log has proved
// long, the sink is called on a second thread, with batches of frames.
//
// Callers need not know. The sink is never called while the source is, so the two may share state without locks.

#include <array>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "model/frame.h"

namespace gpuvane::importers {

class FramePipe {
 public:
  explicit FramePipe(FrameSink& sink) : sink_(sink) {}
  FramePipe(const FramePipe&) = delete;
  FramePipe& operator=(const FramePipe&) = delete;
  ~FramePipe() { stop(); }

  // Gives the frame to fill, and then sends it. It is an old one, so that its memory can be reused.
  Frame& next();
  void send();

  // Reads from the source while the sink rests. Fails if the sink threw.
  Result<std::size_t> read(const ByteSource& source, std::span<char> buffer);

  // Returns when the sink has had every frame. Fails if the sink threw.
  Result<> finish();

 private:
  using Batch = std::vector<Frame>;

  Batch& open_batch() { return batches_[sent_ % batches_.size()]; }
  void send_batch();
  void start();
  void stop();
  void deliver_batches();
  void deliver(const Batch& batch);

  FrameSink& sink_;
  std::array<Batch, 8> batches_;  // a ring
  // These describe the open batch.
  std::size_t frames_ = 0;
  std::size_t weight_ = 0;  // its GPUs and processes
  std::thread thread_;

  // The mutex guards the rest. Only the parser's thread writes `sent_`, so that one may read it freely.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t sent_ = 0;  // batches
  std::size_t delivered_ = 0;
  bool is_delivering_ = false;
  bool is_reading_ = false;
  bool is_closed_ = false;
  Result<> status_;
};

}  // namespace gpuvane::importers
