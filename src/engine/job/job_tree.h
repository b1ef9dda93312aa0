#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/process_identifier.h"
#include "host/process_meter.h"

namespace gpuvane {

// Follows the processes of a job as they start and end, and tells their roles. It goes by parentage, since torchrun
// and others start new sessions. A process stays in the job when its parent ends.
class JobTree {
 public:
  struct Member {
    ProcessMeter meter;
    std::shared_ptr<const ProcessIdentity> identity;
    std::string identified_name;  // the kernel's name for it when `identity` was read
    SteadyTime identified_at;
    SteadyTime found_at;
    std::optional<ProcessRank> given_rank;  // by its environment
    std::optional<int> rank;
    bool has_used_gpu = false;
    ProcessRole role = ProcessRole::other;
  };

  using Members = std::map<int, Member>;  // by pid

  JobTree(const std::string& root, const CommandTree& tree, bool keeps_files_open);

  // Reads every process again. `gpu_pids` are those that the driver lists now.
  void update(std::span<const int> gpu_pids, SteadyTime now);

  const Members& members() const { return members_; }
  bool is_truncated() const { return is_truncated_; }

 private:
  void find_new_processes(SteadyTime now);
  void add(int pid, SteadyTime now);
  bool refresh_identity(int pid, Member& member, SteadyTime now);
  Member* parent_of(const Member& member);
  bool has_own_rank(const Member& member);
  void assign_roles();
  void assign_ranks();

  std::string root_;
  ProcFs proc_;
  CommandTree tree_;
  ProcessIdentifier identifier_;
  bool keeps_files_open_;
  Members members_;
  std::optional<int> newest_pid_;
  int searches_at_newest_pid_ = 0;
  std::vector<int> examined_pids_;  // all that existed at the last search, in order
  std::uint64_t searches_ = 0;
  SteadyTime next_search_;
  bool is_truncated_ = false;
};

}  // namespace gpuvane
