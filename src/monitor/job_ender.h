#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "host/process_identifier.h"

namespace gpuvane {

// Ends every process of a job. It goes by parentage, since launchers such as torchrun start new sessions, and it knows
// each process by its start time too, so that one which has been given the same pid is left alone.
class JobEnder {
 public:
  explicit JobEnder(const CommandTree& tree) : tree_(tree) { find_new_members(); }

  // Sends SIGTERM, and continues the processes that are stopped so that they can act on it.
  void terminate_all();

  // Sends SIGKILL, also to what the job starts meanwhile.
  void kill_all();

  // Whether any of the processes that have been found is still there. Without /proc none is ever found.
  bool has_survivors() const;

 private:
  using Member = std::pair<int, std::uint64_t>;  // a pid, and when it started

  bool find_new_members();
  bool is_alive(const Member& member) const;
  void signal_members(int signal) const;

  CommandTree tree_;
  ProcFs proc_{""};
  std::set<Member> members_;
};

}  // namespace gpuvane
