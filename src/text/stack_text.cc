#include "text/stack_text.h"

#include <algorithm>
#include <set>
#include <vector>

#include <fmt/ranges.h>

#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

// Gives every pid, for a user who may attach a debugger next: "rank 0 (pid 4711), rank 2 (pid 4713)"
std::string list_members(const StackGroup& group) {
  std::vector<std::string> names;
  names.reserve(group.members.size());
  for (const ProcessStack* member : group.members) {
    names.push_back(member->rank ? fmt::format("rank {} (pid {})", *member->rank, member->pid)
                                 : fmt::format("pid {}", member->pid));
  }
  return fmt::format("{}{}", names.size() > 1 ? fmt::format("{} processes: ", names.size()) : "",
                     fmt::join(names, ", "));
}

}  // namespace

std::string locate_frame(const StackFrame& frame) {
  return fmt::format("{}:{} in {}", frame.file, frame.line, frame.function);
}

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

std::string format_folded_stacks(std::span<const ProcessStack> stacks) {
  std::string out;
  for (const StackGroup& group : group_equal_stacks(stacks)) {
    out += fmt::format("{}{}\n", out.empty() ? "" : "\n", list_members(group));
    for (auto frame = group.frames.begin(); frame != group.frames.end();) {
      const auto next =
          std::find_if(frame, group.frames.end(), [&](const StackFrame& other) { return other != *frame; });
      out += fmt::format("  {}{}\n", locate_frame(*frame),
                         next - frame > 1 ? fmt::format(" ({} times)", next - frame) : "");
      frame = next;
    }
    if (group.frames.size() == kMostStackFrames) out += "  (any further callers are left out)\n";
  }
  return out;
}

}  // namespace gpuvane
