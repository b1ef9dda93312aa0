#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "ssh/host_status.h"

namespace gpuvane::ssh {

// Keeps one connection to each host, on a thread of its own, and remembers the latest reply. A host that fails or falls
// silent has an error in place of its GPUs, and is tried again until it answers.
class HostWatch {
 public:
  // Returns when every host has answered or failed, or after a second.
  static Result<std::unique_ptr<HostWatch>> start(StatusQuery query, Duration period);
  ~HostWatch();

  // Never waits for a host. Each Xid error is in only one of the fleets.
  Result<Fleet> take_latest();

 private:
  class Link;

  HostWatch(StatusQuery query, Duration period, Pipe alarm);
  void follow_hosts();
  void publish(std::size_t position, FleetHost host);

  const StatusQuery query_;
  const Duration period_;
  Pipe alarm_;  // closing it ends the thread's wait
  std::atomic<bool> is_ending_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  Fleet latest_;
  Result<> outcome_;  // of the thread
  std::thread thread_;
};

}  // namespace gpuvane::ssh
