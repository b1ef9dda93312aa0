#include "monitor/rank_marks.h"

#include <algorithm>
#include <utility>

#include "model/frame.h"

namespace gpuvane {
namespace {

// A job may number its marks, and so never repeat a name. Past these limits the counting starts afresh.
constexpr std::size_t kMostMarkNames = 10'000;
constexpr std::size_t kMostMarkingRanks = 4096;

}  // namespace

std::vector<RankMarks::Made> RankMarks::add(int rank, const std::string& name, SteadyTime time) {
  if (counted_.size() > kMostMarkNames || ranks_.size() > kMostMarkingRanks) *this = {};
  Rank& own = ranks_[rank];
  const Made mark{name, time, ++own.made[name]};
  if (rank == followed_) return count({mark});

  const auto made_by_followed = [&]() -> std::uint64_t {
    if (!followed_) return 0;
    const auto& made = ranks_.at(*followed_).made;
    return made.contains(name) ? made.at(name) : 0;
  }();
  std::erase_if(own.early, [this](const Made& earlier) { return has_counted(earlier); });
  if (has_counted(mark)) {
    if (followed_ && rank < *followed_ && name == phase_ && mark.nth >= made_by_followed) followed_ = rank;
    return {};
  }
  const bool is_a_lap_ahead = std::ranges::count(own.early, name, &Made::name) > 0;
  // Every phase ends with the same mark, so that one says nothing about who is ahead.
  const bool takes_over = !followed_ || (name != kBetweenPhases && (made_by_followed == 0 || is_a_lap_ahead));
  own.early.push_back(mark);
  if (takes_over || own.early.size() > kMostMarkNames) return follow(rank);
  return {};
}

std::vector<RankMarks::Made> RankMarks::leave(int rank) {
  if (rank != followed_) return {};
  followed_.reset();
  for (const auto& [other, marks] : ranks_) {
    if (!std::ranges::all_of(marks.early, [this](const Made& mark) { return has_counted(mark); })) return follow(other);
  }
  return {};
}

bool RankMarks::has_counted(const Made& mark) const {
  const auto found = counted_.find(mark.name);
  return found != counted_.end() && mark.nth <= found->second;
}

std::vector<RankMarks::Made> RankMarks::follow(int rank) {
  followed_ = rank;
  std::vector<Made> marks = std::exchange(ranks_.at(rank).early, {});
  std::erase_if(marks, [this](const Made& mark) { return has_counted(mark); });
  return count(std::move(marks));
}

std::vector<RankMarks::Made> RankMarks::count(std::vector<Made> marks) {
  for (const Made& mark : marks) {
    ++counted_[mark.name];
    phase_ = mark.name;
  }
  return marks;
}

}  // namespace gpuvane
