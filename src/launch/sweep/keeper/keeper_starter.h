#pragma once

// Starts the keepers of a launcher's jobs (job_keeper.h).
//
// A launcher has threads and cannot fork, and loading our program anew for each keeper would take longer than a trivial
// job does. So the launcher runs it once, as
//   keeper-starter keep-job CHANNEL ROOM
// and that process forks a keeper whenever it is sent a job's descriptors on CHANNEL. ROOM is blank, and leaves each
// keeper room for a command line of its own. The starter sends the launcher a SIGCHLD when a keeper ends. It knows
// nothing, so it may end or be killed at any moment; its keepers then become the launcher's children.

#include <optional>
#include <span>
#include <string>

#include "launch/sweep/keeper/job_keeper.h"

namespace gpuvane {

class KeeperStarter {
 public:
  // The keeper shares the reservation and the job's lock from now on. If it cannot start after all, both are dropped.
  Result<> start(const JobOrder& order, std::span<const std::string> shown_command, const LedgerHandle& handle,
                 const RangeLocks& job_lock);

  // Lets the starter's process end. The next start() makes another.
  void dismiss() { channel_.reset(); }

 private:
  Result<> spawn();

  std::optional<MessageChannel> channel_;
};

// The starter's process.
Result<> start_keepers(std::span<const std::string> operands, const LaunchContext& context);

}  // namespace gpuvane
