#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "engine/threads/worker.h"

namespace gpuvane {

// The longest that a sampler waits for a device. An answer that is older than this is too old to show.
inline constexpr Duration kLongestWait = 1200ms;

// Keeps one device's driver calls off the caller's thread, and remembers the latest answers. Thread-safe.
class DeviceChannel {
 public:
  // How many of the device's reads and Xid errors one sampler has already collected.
  struct Cursor {
    std::uint64_t reads = 0;
    std::uint64_t xids = 0;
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

  // Makes the next request call the driver even for values that were read a moment ago.
  void refresh();

  Worker::RequestNumber request(const Query& query);

  // Returns whether the device has answered the request. Worker::wait() explains `sharing`.
  bool wait(Worker::RequestNumber request, const Deadline& deadline, Duration sharing) {
    return worker_.wait(request, deadline, sharing) && worker_.result();
  }

  // Returns the device's sample. If the device has not `answered` the last request, its late answer to an earlier one
  // is used, provided that it is recent and `cursor` has not seen it. Otherwise the sample is `unresponsive`.
  DeviceSample collect(const Query& query, bool answered, Cursor& cursor) const;

 private:
  class State;

  std::shared_ptr<State> state_;
  Worker worker_;
  Worker::RequestNumber first_request_;
};

}  // namespace gpuvane
