#include "engine/job/job_tree.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "process/signal_witness.h"

namespace gpuvane {
namespace {

// With four descriptors each, these leave most of the usual limit of 1,024 to the rest of the program.
constexpr std::size_t kMostWithOpenFiles = 96;

// Listing /proc takes long on a machine with many processes, so it may take at most this share of the time.
constexpr int kPeriodPerSearch = 500;
constexpr Duration kFreeSearch = 500us;
constexpr Duration kLongestSearchPause = 2s;
// These are never put off, since a job starts most of its processes early and may be over soon.
constexpr std::uint64_t kEarlySearches = 30;

// PyTorch gives these names to its processes.
constexpr std::string_view kWorkerName = "pt_data_worker";
constexpr std::string_view kLauncherName = "pt_elastic";

// Older versions of PyTorch, and other loaders, do not name their workers. They fork them, or use multiprocessing.
bool is_started_as_worker(const ProcessIdentity& process, const ProcessIdentity& parent) {
  return process.command == parent.command || process.command.ends_with("--multiprocessing-fork");
}

}  // namespace

JobTree::JobTree(const std::string& root, const CommandTree& tree, bool keeps_files_open)
    : root_(root), proc_(root), tree_(tree), identifier_(root, tree), keeps_files_open_(keeps_files_open) {}

void JobTree::update(std::span<const int> gpu_pids, SteadyTime now) {
  // Children usually have the higher pids, so that a parent has been told of a child's end by the time that it is read.
  for (auto entry = members_.end(); entry != members_.begin();) {
    auto& [pid, member] = *--entry;
    if (member.meter.read() && refresh_identity(pid, member, now)) continue;
    if (const auto parent = members_.find(member.meter.stat().parent); parent != members_.end())
      parent->second.meter.expect_to_inherit(member.meter);
    entry = members_.erase(entry);
  }
  find_new_processes(now);
  for (const int pid : gpu_pids) {
    if (const auto entry = members_.find(pid); entry != members_.end()) entry->second.has_used_gpu = true;
  }
  assign_roles();
  assign_ranks();
}

void JobTree::find_new_processes(SteadyTime now) {
  if (now < next_search_) return;
  const std::optional<int> newest = proc_.newest_pid();
  // A pid is given out a moment before its process shows in /proc, so each change is followed by two searches.
  searches_at_newest_pid_ = std::exchange(newest_pid_, newest) == newest ? std::min(searches_at_newest_pid_ + 1, 3) : 1;
  if (newest && searches_at_newest_pid_ > 2) return;

  const SteadyTime began = system_clock().steady();
  std::vector<int> pids = proc_.pids();
  const Duration listing = system_clock().steady() - began;
  if (++searches_ > kEarlySearches)
    next_search_ = now + std::clamp<Duration>(kPeriodPerSearch * (listing - kFreeSearch), 0s, kLongestSearchPause);

  std::ranges::sort(pids);
  std::multimap<int, int> new_children;  // by parent
  std::vector<int> found;
  for (const int pid : pids) {
    const auto stat = std::ranges::binary_search(examined_pids_, pid) ? std::nullopt : proc_.stat(pid);
    // The supervisor and Slurm's daemon are parents of the job, and no part of it.
    if (!stat || pid == tree_.supervisor) continue;
    const bool may_be_root = pid == tree_.command || stat->parent == tree_.supervisor ||
                             (tree_.slurm_step != 0 && stat->parent == tree_.slurm_step);
    if (members_.contains(stat->parent) || (may_be_root && identifier_.belongs_to_command(pid, stat->parent))) {
      found.push_back(pid);
    } else {
      new_children.emplace(stat->parent, pid);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    add(found[next], now);
    while (const auto child = new_children.extract(found[next])) found.push_back(child.mapped());
  }
  examined_pids_ = std::move(pids);
}

void JobTree::add(int pid, SteadyTime now) {
  if (members_.size() == kMaxJobProcesses) {
    is_truncated_ = true;
    return;
  }
  const bool keeps_files_open = keeps_files_open_ && members_.size() < kMostWithOpenFiles;
  Member member{.meter = ProcessMeter(root_, pid, keeps_files_open), .found_at = now};
  if (member.meter.read() && refresh_identity(pid, member, now)) members_.emplace(pid, std::move(member));
}

// Returns false if the process is gone, or turns out to be gpuvane's own.
bool JobTree::refresh_identity(int pid, Member& member, SteadyTime now) {
  const std::string& name = member.meter.stat().name;
  if (name == kSignalWitnessName) return false;
  // An exec need not change the name, as when Python starts Python, but it nearly always follows soon after the fork.
  const bool is_second_look = member.identified_at == member.found_at && now > member.found_at;
  if (member.identity && name == member.identified_name && !is_second_look) return true;

  auto identity = identifier_.identify_local(pid);
  if (!identity) return member.identity != nullptr;
  identity->of_command = true;
  // A process that is ending has lost its command line.
  if (member.identity && identity->command.empty()) return true;
  if (!member.identity || *member.identity != *identity)
    member.identity = std::make_shared<const ProcessIdentity>(std::move(*identity));
  member.identified_name = name;
  member.identified_at = now;
  // A process that sets its own title overwrites its environment, so a rank that was known is kept.
  if (const auto rank = proc_.rank(pid)) member.given_rank = rank;
  return true;
}

JobTree::Member* JobTree::parent_of(const Member& member) {
  const auto entry = members_.find(member.meter.stat().parent);
  return entry == members_.end() ? nullptr : &entry->second;
}

bool JobTree::has_own_rank(const Member& member) {
  if (!member.given_rank) return false;
  const Member* const parent = parent_of(member);
  return parent == nullptr ? !member.given_rank->is_of_task : parent->given_rank != member.given_rank;
}

void JobTree::assign_roles() {
  using enum ProcessRole;
  for (auto& [pid, member] : members_) {
    const std::string& name = member.meter.stat().name;
    member.role = name == kWorkerName                           ? loader_worker
                  : name == kLauncherName                       ? launcher
                  : member.has_used_gpu || has_own_rank(member) ? rank
                                                                : other;
  }
  // In a container the driver's pids name nobody, but whoever has loader workers is a rank.
  for (auto& [pid, member] : members_) {
    Member* const parent = parent_of(member);
    if (parent == nullptr || parent->role != other) continue;
    const bool is_fork_server = parent->identity->command.find("multiprocessing.forkserver") != std::string::npos;
    if (member.role == loader_worker && !is_fork_server) parent->role = rank;
    if (member.role == rank && has_own_rank(member)) parent->role = launcher;
  }
  for (auto& [pid, member] : members_) {
    const Member* const parent = parent_of(member);
    if (member.role == other && parent != nullptr && parent->role == rank &&
        is_started_as_worker(*member.identity, *parent->identity)) {
      member.role = loader_worker;
    }
  }
}

// A task's number is not that of a rank if the task is a launcher, or has started several ranks that inherit it.
void JobTree::assign_ranks() {
  std::map<int, int> ranks_in_task;
  for (const auto& [pid, member] : members_) {
    if (member.role == ProcessRole::rank && member.given_rank && member.given_rank->is_of_task)
      ++ranks_in_task[member.given_rank->number];
  }
  for (auto& [pid, member] : members_) {
    const std::optional<ProcessRank>& given = member.given_rank;
    const bool is_rank_number =
        given && (!given->is_of_task || (member.role != ProcessRole::launcher && ranks_in_task[given->number] <= 1));
    member.rank = is_rank_number ? std::optional(given->number) : std::nullopt;
  }
}

}  // namespace gpuvane
