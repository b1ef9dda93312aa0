#pragma once

// Matches the ranks of a job that stands still with their cards.

#include <span>
#include <vector>

#include "analysis/hang/card_state.h"
#include "analysis/job/job_processes.h"

namespace gpuvane {

// A card that the job holds.
struct JobCard {
  const DeviceSample* sample;
  CardState state;
};

inline bool is_stuck(const JobCard& card) { return card.state == CardState::stuck; }

// A process that feeds a card, or is meant to.
struct HungRank {
  enum class Card {
    stuck,
    idle,
    either,  // some cards are stuck and some idle, and in a container it cannot be told which is whose
  };

  const JobProcess* process;
  Card card;
};

std::vector<HungRank> find_hung_ranks(const JobSample& job, std::span<const JobCard> cards);

// The processes whose CPU time is only that of waiting for a stuck card.
std::vector<int> find_spinning_pids(std::span<const HungRank> ranks, std::span<const JobCard> cards);

}  // namespace gpuvane
