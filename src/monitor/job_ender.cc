#include "monitor/job_ender.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <vector>

#include "host/os.h"
#include "process/signal_witness.h"

namespace gpuvane {
namespace {

// A process may fork between being listed and being killed, so the job is listed again, up to this many times.
constexpr int kMostKillRounds = 20;

}  // namespace

void JobEnder::terminate_all() {
  find_new_members();
  signal_members(SIGTERM);
  signal_members(SIGCONT);
}

void JobEnder::kill_all() {
  find_new_members();
  int round = 0;
  do signal_members(SIGKILL);
  while (++round < kMostKillRounds && find_new_members());
}

bool JobEnder::has_survivors() const {
  return std::ranges::any_of(members_, [&](const Member& member) { return is_alive(member); });
}

bool JobEnder::find_new_members() {
  std::multimap<int, Member> children;
  for (const int pid : proc_.pids()) {
    if (const auto stat = proc_.stat(pid)) children.emplace(stat->parent, Member{pid, stat->start_ticks});
  }
  std::vector<Member> found;
  const auto take_children = [&](int parent) {
    while (const auto child = children.extract(parent)) found.push_back(child.mapped());
  };
  // If the supervisor has been killed, its pid may be another's by now.
  const std::vector<int> ours = proc_.ancestry(getpid());
  if (std::ranges::count(ours, tree_.supervisor) > 0) {
    take_children(tree_.supervisor);
    if (tree_.slurm_step != 0) take_children(tree_.slurm_step);
  }
  const ProcessIdentifier identifier("", tree_);
  std::erase_if(found, [&](const Member& child) {
    const ProcessStatus status = proc_.status(child.first).value_or(ProcessStatus());
    return std::ranges::count(ours, child.first) > 0 || status.name == kSignalWitnessName ||
           !identifier.belongs_to_command(child.first, status.parent);
  });
  std::ranges::copy_if(members_, std::back_inserter(found), [&](const Member& member) { return is_alive(member); });

  const std::size_t known = members_.size();
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows during the loop.
  for (std::size_t next = 0; next < found.size(); ++next) take_children(found[next].first);
  members_.insert(found.begin(), found.end());
  return members_.size() > known;
}

bool JobEnder::is_alive(const Member& member) const {
  const auto stat = proc_.stat(member.first);
  return stat && stat->start_ticks == member.second && stat->state != 'Z';
}

void JobEnder::signal_members(int signal) const {
  for (const auto& [pid, start_ticks] : members_) {
    // The process is pinned before it is checked, so that the one that was checked is the one that is signalled.
    const Fd pin = os::pin_process(pid);
    if (proc_.start_ticks(pid) != start_ticks) continue;
    if (!pin || !os::signal_pinned(pin, signal)) kill(pid, signal);
  }
}

}  // namespace gpuvane
