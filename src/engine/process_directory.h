#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/threads/worker.h"
#include "host/process_identifier.h"
#include "model/frame.h"

namespace gpuvane {

// Remembers who the GPUs' processes are. /proc is read off the caller's thread, because a process that is stuck in a
// driver blocks whoever reads its command line, and a user's name may come from a server. Thread-safe.
class ProcessDirectory {
 public:
  ProcessDirectory(const std::string& root, std::optional<CommandTree> tree, ThreadPool& pool, const Clock& clock);

  // Gives each process of the frame its identity. One that is not known by the deadline stays without, for this frame.
  void identify(Frame& frame, const Deadline& deadline);

 private:
  class State;

  std::shared_ptr<State> state_;
  Worker worker_;
};

}  // namespace gpuvane
