#include "analysis/groups/stopping_rule.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

// Whether more rounds could settle what is still open about this measure.
bool needs_more_rounds(const GroupComparison& all, std::size_t measure) {
  if (all.groups.size() > 1) {
    return std::ranges::any_of(all.changes, [&](const GroupChange& change) {
      return change.measure == measure && change.verdict == Verdict::undecided && change.why_no_verdict.empty();
    });
  }
  // One command has no verdict. Its level must be known to within the margin.
  const auto& spread = all.spreads.front()[measure];
  if (!spread || !spread->level || !all.measures[measure].why_no_verdict.empty()) return false;
  return spread->level->high - spread->level->estimate > std::abs(spread->level->estimate) * all.margin_percent / 100;
}

}  // namespace

StoppingRule::StoppingRule(std::size_t first_look, std::vector<std::string> awaited, std::vector<Check> checks)
    : first_look_(std::max(first_look, kFewestRunsToJudge)), awaited_(std::move(awaited)), checks_(std::move(checks)) {}

bool StoppingRule::is_settled(const RunGroups& rounds) const {
  if (!looks_after(rounds.groups.front().runs.size())) return false;
  const GroupComparison all = judge(rounds);
  for (std::size_t measure = 0; measure < all.measures.size(); ++measure) {
    if (std::ranges::count(awaited_, all.measures[measure].key) > 0 && needs_more_rounds(all, measure)) return false;
  }
  return evaluate_group_checks(checks_, all).doubts.empty();
}

GroupComparison StoppingRule::judge(RunGroups rounds) const {
  rounds.error_rate *= next_look(rounds.groups.front().runs.size()).share;
  return compare_groups(std::move(rounds));
}

GroupComparison StoppingRule::judge_last(RunGroups rounds) const {
  rounds.error_rate *= next_look(rounds.groups.front().runs.size()).unspent;
  return compare_groups(std::move(rounds));
}

StoppingRule::Look StoppingRule::next_look(std::size_t rounds) const {
  // The shares are 3/(3·4), 3/(4·5), 3/(5·6) and so on, whose sum is 1.
  std::size_t planned = first_look_;
  double term = 3;
  for (; planned < rounds; ++term) planned += (planned + 1) / 2;
  return {planned, 3 / (term * (term + 1)), 3 / term};
}

}  // namespace gpuvane
