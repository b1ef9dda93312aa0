#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/threads/worker.h"
#include "host/process_identifier.h"
#include "model/frame.h"

namespace gpuvane {

// Caches the user, name and command of the GPUs' processes. /proc is read off the caller's thread, because a process
// that is stuck in a driver blocks whoever reads its command line, and a user's name may come from a server.
// Thread-safe.
class ProcessDirectory {
 public:
  ProcessDirectory(const std::string& root, std::optional<CommandTree> tree, ThreadPool& pool, const Clock& clock);

  // Fills in the identity of each process of the frame. One that is not known by the deadline has none in this frame.
  void identify(Frame& frame, const Deadline& deadline);

 private:
  class State;

  std::shared_ptr<State> state_;
  Worker worker_;
};

}  // namespace gpuvane
