#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "host/procfs.h"
#include "model/frame.h"

namespace gpuvane {

// Remembers the ancestors of GPU processes, which tell whose job each is. A keeper adopts its job's orphans, so an old
// list still names the right keeper.
class AncestryCache {
 public:
  explicit AncestryCache(ProcFs processes) : processes_(std::move(processes)) {}

  // Forgets the processes that were not asked about since the last call, as their pids may be used again.
  void start_frame() { earlier_ = std::exchange(current_, {}); }

  // The process and then its ancestors, nearest first. The list is empty for a process without an identity, which may
  // be of another pid namespace, where its pid means something else.
  std::span<const int> of(const Process& process) {
    if (!process.identity) return {};
    current_.insert(earlier_.extract(process.pid));
    const auto [ancestry, is_new] = current_.try_emplace(process.pid);
    if (is_new) ancestry->second = processes_.ancestry(process.pid);
    return ancestry->second;
  }

 private:
  ProcFs processes_;
  std::map<int, std::vector<int>> current_;
  std::map<int, std::vector<int>> earlier_;
};

}  // namespace gpuvane
