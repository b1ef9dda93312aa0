#include "analysis/hang/hung_ranks.h"

#include <algorithm>
#include <map>

#include "analysis/job/known_frames.h"
#include "analysis/stats/process_totals.h"

namespace gpuvane {
namespace {

// Ranks often hold a stray context on GPU 0, so a rank's own card is the one on which it holds the most memory.
std::vector<HungRank> match_by_pid(const JobSample& job, std::span<const JobCard> cards) {
  struct Match {
    HungRank rank;
    double mib;
  };
  std::map<int, Match> matches;
  for (const JobCard& card : cards) {
    for (const Process& listed : card.sample->processes) {
      if (!is_of_command(listed.identity)) continue;
      const double mib = listed.metrics.number(Field::memory_used_mib).value_or(0);
      for (const JobProcess* feeder : find_feeders(job, {&listed, 1})) {
        const Match found{{feeder, is_stuck(card) ? HungRank::Card::stuck : HungRank::Card::idle}, mib};
        Match& best = matches.try_emplace(feeder->pid, found).first->second;
        if (mib > best.mib || (mib == best.mib && !is_stuck(card))) best = found;
      }
    }
  }
  std::vector<HungRank> ranks;
  ranks.reserve(matches.size());
  for (const auto& [pid, match] : matches) ranks.push_back(match.rank);
  return ranks;
}

std::vector<HungRank> match_without_pids(const JobSample& job, std::span<const JobCard> cards) {
  using enum HungRank::Card;
  const HungRank::Card card = std::ranges::all_of(cards, is_stuck)   ? stuck
                              : std::ranges::any_of(cards, is_stuck) ? either
                                                                     : idle;
  std::vector<HungRank> ranks;
  for (const JobProcess* feeder : find_feeders(job, {})) ranks.push_back({feeder, card});
  return ranks;
}

}  // namespace

std::vector<HungRank> find_hung_ranks(const JobSample& job, std::span<const JobCard> cards) {
  std::vector<HungRank> ranks = match_by_pid(job, cards);
  if (ranks.empty()) return match_without_pids(job, cards);
  // A rank may be stuck before it ever reaches its card.
  for (const JobProcess& process : job.processes) {
    const auto is_same = [&](const HungRank& rank) { return rank.process->rank == process.rank; };
    if (process.role == ProcessRole::rank && process.rank && std::ranges::none_of(ranks, is_same))
      ranks.push_back({&process, HungRank::Card::idle});
  }
  return ranks;
}

std::vector<int> find_spinning_pids(std::span<const HungRank> ranks, std::span<const JobCard> cards) {
  const auto is_running = [](const HungRank& rank) { return rank.process->activity == Activity::running; };
  const bool does_one_run_for_each = std::ranges::count_if(ranks, is_running) == std::ranges::count_if(cards, is_stuck);
  std::vector<int> pids;
  for (const HungRank& rank : ranks) {
    const auto& stack = rank.process->stack;
    const bool seems_to_spin = (stack && waits_for_others(*stack)) || (does_one_run_for_each && is_running(rank));
    if (rank.card == HungRank::Card::stuck || (rank.card == HungRank::Card::either && seems_to_spin))
      pids.push_back(rank.process->pid);
  }
  return pids;
}

}  // namespace gpuvane
