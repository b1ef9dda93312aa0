#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "backends/backend.h"
#include "engine/threads/worker.h"

namespace gpuvane {

// A device is unresponsive while one call about it has been under way for this long. A driver whose calls keep
// returning is only slow, however long a whole read takes.
inline constexpr Duration kLongestCall = 1s;

// Keeps one device's driver calls off the caller's thread, and remembers the latest answers. Thread-safe.
class DeviceChannel {
 public:
  // How many of the device's reads and Xid errors one sampler has already collected.
  struct Cursor {
    std::uint64_t reads = 0;
    std::uint64_t xids = 0;
  };

  // What a sampler has got for its last request.
  enum class Answer {
    arrived,
    missing,         // a recent answer to an earlier request may stand in for it
    missing_strict,  // nothing may stand in for it
  };

  // Starts attaching to the device at once.
  DeviceChannel(FoundDevice found, ThreadPool& pool, const Clock& clock);

  // Whether the first attempt to attach has ended, well or not.
  bool has_attached() const;

  // Waits until that attempt has ended and, if it succeeded, the device's name and UUID have been read.
  bool wait_until_identified(const Deadline& deadline) { return worker_.wait(first_request_, deadline); }

  Device device() const;
  bool is_forbidden() const;
  Cursor cursor() const;

  // When a call about the device last returned, or when the device was last asked for something while it was idle.
  SteadyTime last_progress() const;

  // When the read that is under way, or else the last one, was asked for.
  SteadyTime asked_at() const;

  // Makes the next request call the driver even for values that were read a moment ago.
  void refresh();

  Worker::RequestNumber request(const Query& query);

  // Returns whether the request has been served. Worker::wait() explains `sharing`.
  bool wait(Worker::RequestNumber request, const Deadline& deadline, Duration sharing) {
    return worker_.wait(request, deadline, sharing);
  }

  // Returns the device's sample. Without an answer, its values are `stale`, and `is_hung` makes it unresponsive.
  DeviceSample collect(const Query& query, Answer answer, bool is_hung, Cursor& cursor) const;

 private:
  class State;

  std::shared_ptr<State> state_;
  Worker worker_;
  Worker::RequestNumber first_request_;
};

// When a call about this device last returned, or one about a device that was asked no later. Behind one lock, a call
// can wait for a long time while only our own calls about the other devices go ahead of it.
SteadyTime last_progress_among(const DeviceChannel& channel, std::span<const std::unique_ptr<DeviceChannel>> all);

}  // namespace gpuvane
