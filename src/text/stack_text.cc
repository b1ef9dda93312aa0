#include "text/stack_text.h"

#include <set>
#include <vector>

#include <fmt/format.h>

#include "model/gpu_selection.h"

namespace gpuvane {

std::string name_members(const StackGroup& group) {
  if (group.members.size() == 1) {
    const ProcessStack& only = *group.members.front();
    return only.rank ? fmt::format("Rank {} (pid {})", *only.rank, only.pid) : fmt::format("Pid {}", only.pid);
  }
  std::set<int> ranks;
  std::set<int> pids;
  for (const ProcessStack* member : group.members) {
    if (member->rank) ranks.insert(*member->rank);
    pids.insert(member->pid);
  }
  const bool have_own_ranks = ranks.size() == group.members.size();
  const std::set<int>& numbers = have_own_ranks ? ranks : pids;
  return (have_own_ranks ? "Ranks " : "Pids ") + format_indices(std::vector(numbers.begin(), numbers.end()));
}

}  // namespace gpuvane
