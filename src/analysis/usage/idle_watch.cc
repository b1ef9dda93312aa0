#include "analysis/usage/idle_watch.h"

#include <algorithm>

namespace gpuvane {
namespace {

constexpr std::uint64_t kLeastIdleSamples = 10;

}  // namespace

void IdleWatch::add(WallTime time, bool follows_on, const DeviceSample& card, std::span<const Holding> holdings) {
  std::erase_if(streaks_, [&](const Streak& streak) {
    return !follows_on || std::ranges::find(holdings, streak.holder.user, &Holding::user) == holdings.end();
  });
  for (const Holding& holding : holdings) {
    auto streak =
        std::ranges::find_if(streaks_, [&](const Streak& known) { return known.holder.user == holding.user; });
    if (streak == streaks_.end()) streak = streaks_.insert(streak, Streak{{.user = holding.user}});
    if (holding.is_idle != true) {
      streak->samples = 0;
      streak->has_worked = true;
      continue;
    }
    IdleHolder& holder = streak->holder;
    if (streak->samples++ == 0) holder.since = time;
    holder.memory_mib = holding.memory_mib;
    holder.pids.clear();
    for (const Process& process : card.processes) {
      if (process.pid > 0 && holds_card(process) && user_of(process) == holding.user)
        holder.pids.push_back(process.pid);
    }
  }
}

std::vector<IdleHolder> IdleWatch::idle_holders() const {
  std::vector<IdleHolder> holders;
  for (const Streak& streak : streaks_) {
    if (!streak.has_worked || streak.samples >= kLeastIdleSamples) holders.push_back(streak.holder);
  }
  return holders;
}

}  // namespace gpuvane
