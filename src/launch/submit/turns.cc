#include "launch/submit/turns.h"

#include <algorithm>

#include "base/text.h"

namespace gpuvane {
namespace {

// Only lists of plain indices can be told to have nothing in common.
bool may_share_a_card(const Contender& one, const Contender& other) {
  const auto is_plain = [](std::string_view list) {
    return !list.empty() && list.find_first_not_of("0123456789,") == std::string_view::npos;
  };
  if (!is_plain(one.cards) || !is_plain(other.cards)) return true;
  const auto ours = split(one.cards, ',');
  return std::ranges::find_first_of(ours, split(other.cards, ',')) != ours.end();
}

bool fits_wherever(const Need& need, const Need& other) {
  return need.count <= other.count && need.mib.has_value() == other.mib.has_value() && need.mib <= other.mib;
}

// `ahead` are the earlier jobs that are to have a waiter.
bool could_go_next(const Contender& job, std::span<const Contender* const> ahead) {
  if (ahead.size() >= kMostWaiters) return false;
  return std::ranges::all_of(ahead, [&](const Contender* earlier) {
    return earlier->lane != job.lane ||
           (!fits_wherever(earlier->need, job.need) && earlier->room && earlier->room->may_hold(job.need));
  });
}

}  // namespace

Turns take_turns(std::vector<const Contender*> contenders) {
  std::ranges::sort(contenders, [](const Contender* one, const Contender* other) {
    return goes_before(one->priority, one->id, other->priority, other->id);
  });
  Turns turns;
  std::vector<const Contender*> chosen;
  std::vector<const Contender*> without_entry;
  for (const Contender* job : contenders) {
    const bool is_next = could_go_next(*job, chosen);
    if (is_next) chosen.push_back(job);
    // Last tries are made one after another.
    const bool is_wanted = is_next || (job->is_late && without_entry.empty());
    const bool is_too_early =
        std::ranges::any_of(without_entry, [&](const Contender* earlier) { return may_share_a_card(*earlier, *job); });
    if (job->has_waiter && !job->is_late && (!is_wanted || is_too_early)) turns.stop.push_back(job->id);
    if (!is_wanted || job->is_resting) continue;
    if (!job->has_waiter && !is_too_early) turns.start.push_back(job->id);
    if (is_too_early || !job->room || !is_next) without_entry.push_back(job);
  }
  return turns;
}

}  // namespace gpuvane
