#pragma once

#include <cstdint>
#include <memory>

#include "backends/backend.h"
#include "engine/threads/worker.h"

namespace gpuvane {

// The longest that anyone waits for a device, and so the age at which an answer is too old to show.
inline constexpr Duration kLongestWait = 1200ms;

// Keeps one device's driver calls off the caller's thread, and remembers the latest answers. Thread-safe.
class DeviceChannel {
 public:
  // How much of the device's past one consumer has seen.
  struct Cursor {
    std::uint64_t reads = 0;
    std::uint64_t xids = 0;
  };

  // Starts attaching to the device at once.
  DeviceChannel(FoundDevice found, ThreadPool& pool, const Clock& clock);

  // Whether attaching has ended, well or not; and whether the device has also been identified.
  bool has_attached() const;
  bool wait_until_identified(const Deadline& deadline) { return worker_.wait(first_ticket_, deadline); }

  Device device() const;
  bool is_forbidden() const;
  Cursor cursor() const;

  // Has the next request read even what was read a moment ago.
  void refresh();

  Worker::Ticket request(const Query& query);
  bool wait(Worker::Ticket ticket, const Deadline& deadline, Duration turn) {
    return worker_.wait(ticket, deadline, turn);
  }

  // The device's sample. Unless it `answered` the last request, this is a late but recent answer that `cursor` has not
  // seen, or else `unresponsive` with no values.
  DeviceSample collect(const Query& query, bool answered, Cursor& cursor) const;

 private:
  class State;

  std::shared_ptr<State> state_;
  Worker worker_;
  Worker::Ticket first_ticket_;
};

}  // namespace gpuvane
