#pragma once

// When a comparison that grows by rounds may stop.
//
// Looking at a 95% interval after every round, and stopping when it seems clear, would sooner or later find a change
// in pure noise. So the rule looks only at planned rounds, each half as many again as the last, and gives each look a
// part of the error rate. The parts add up to the whole, however long the comparison goes on. One that a limit ends
// will have no later looks, so its last gets their parts too.

#include <cstddef>
#include <vector>

#include "analysis/groups/group_checks.h"

namespace gpuvane {

inline constexpr std::size_t kUsualFirstLook = 6;

class StoppingRule {
 public:
  // It waits for verdicts on the measures with the keys `awaited`, and for each check to trip or pass clearly.
  StoppingRule(std::size_t first_look, std::vector<std::string> awaited, std::vector<Check> checks);

  bool looks_after(std::size_t rounds) const { return next_look(rounds).rounds == rounds; }

  // It is false between looks.
  bool is_settled(const RunGroups& rounds) const;

  // The verdicts at a look, which are those that is_settled() goes by.
  GroupComparison judge(RunGroups rounds) const;

  // The verdicts after any number of rounds, if these were ended by something other than their verdicts.
  GroupComparison judge_last(RunGroups rounds) const;

 private:
  struct Look {
    std::size_t rounds;
    double share;    // of the error rate
    double unspent;  // its share, and those of all later looks
  };

  Look next_look(std::size_t rounds) const;

  std::size_t first_look_;
  std::vector<std::string> awaited_;
  std::vector<Check> checks_;
};

}  // namespace gpuvane
