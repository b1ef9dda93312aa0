#include "importers/frame_pipe.h"

#include "base/thread.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kBatchWeight = 1024;
constexpr std::size_t kBatchesBeforeThread = 32;

template <typename Item>
void prefetch(std::span<const Item> items) {
  constexpr std::size_t kCacheLineBytes = 64;
  const auto bytes = std::as_bytes(items);
  for (std::size_t at = 0; at < bytes.size(); at += kCacheLineBytes) __builtin_prefetch(&bytes[at]);
}

}  // namespace

Frame& FramePipe::next() {
  Batch& batch = open_batch();
  return frames_ < batch.size() ? batch[frames_] : batch.emplace_back();
}

void FramePipe::send() {
  for (const DeviceSample& gpu : open_batch()[frames_++].gpus)
    weight_ += 1 + gpu.processes.size() + gpu.instances.size();
  if (weight_ >= kBatchWeight) send_batch();
}

void FramePipe::send_batch() {
  open_batch().resize(frames_);
  frames_ = weight_ = 0;
  if (!thread_.joinable()) {
    deliver(open_batch());
    delivered_ = ++sent_;
    if (sent_ == kBatchesBeforeThread) start();
    return;
  }
  std::unique_lock lock(mutex_);
  ++sent_;
  changed_.notify_all();
  // Waking a thread is costly, so a full ring is left to drain by half.
  if (sent_ - delivered_ == batches_.size())
    changed_.wait(lock, [this] { return sent_ - delivered_ <= batches_.size() / 2 || !status_; });
}

Result<std::size_t> FramePipe::read(const ByteSource& source, std::span<char> buffer) {
  // A frame's names and commands may be long, so this is what bounds the bytes in a batch.
  if (frames_ > 0) send_batch();
  std::unique_lock lock(mutex_);
  is_reading_ = true;
  changed_.wait(lock, [this] { return !is_delivering_; });
  is_reading_ = false;
  changed_.notify_all();  // the other thread goes on once the mutex is free
  return status_ ? source(buffer) : propagate(status_);
}

Result<> FramePipe::finish() {
  send_batch();
  stop();
  return status_;
}

// If no thread can be had, the batches are delivered on this one, as before.
void FramePipe::start() {
  const auto give_up = [this](const Error& error) {
    const std::lock_guard lock(mutex_);
    status_ = tl::unexpected(error);
    is_delivering_ = false;
    changed_.notify_all();
  };
  if (auto thread = start_thread([this] { deliver_batches(); }, give_up)) thread_ = std::move(*thread);
}

void FramePipe::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void FramePipe::deliver_batches() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return is_closed_ || (delivered_ < sent_ && !is_reading_); });
    if (delivered_ == sent_) return;
    const Batch& batch = batches_[delivered_ % batches_.size()];
    is_delivering_ = true;
    lock.unlock();
    deliver(batch);
    lock.lock();
    is_delivering_ = false;
    ++delivered_;
    if (is_reading_ || sent_ - delivered_ == batches_.size() / 2) changed_.notify_all();
  }
}

void FramePipe::deliver(const Batch& batch) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    // The frames were written on another core. Each points to its GPUs and they to their values, so they are fetched
    // into this core's cache in three steps.
    if (i + 3 < batch.size()) {
      prefetch<Frame>({&batch[i + 3], 1});
      prefetch<DeviceSample>(batch[i + 2].gpus);
      for (const DeviceSample& gpu : batch[i + 1].gpus) gpu.metrics.prefetch();
    }
    sink_.add(batch[i]);
  }
}

}  // namespace gpuvane::importers
