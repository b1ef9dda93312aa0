#pragma once

// Decides which of a user's waiting jobs have a waiter, and so an entry in the ledger's queue. This is a pure function.
//
// Jobs go by priority, and then in the order of their submission. Among those that differ only in size, the first has a
// waiter, and a later one only if it is smaller and that waiter sees room for it. So a full machine is watched by one
// waiter however many jobs wait. Whether the smaller job may really pass is for the ledger's queue to say, as it is
// between users; so that it sees them in their order, a waiter starts only once those before it have their entries.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/submit/job_catalog.h"
#include "launch/submit/job_note.h"

namespace gpuvane {

inline constexpr std::size_t kMostWaiters = 8;

// A job that waits for nothing but room.
struct Contender {
  JobId id = 0;
  int priority = 0;
  std::string lane;   // equal for jobs whose limits differ at most in --mem and --num-gpus
  std::string cards;  // what it may choose from, as in "0,2"; empty for all
  Need need;

  bool has_waiter = false;
  std::optional<Room> room;  // as its waiter sees it
  bool is_resting = false;   // its waiter has failed, and the next must not start yet
  bool is_late = false;      // its --timeout has passed, and it is owed a last try
};

struct Turns {
  std::vector<JobId> start;
  std::vector<JobId> stop;
};

Turns take_turns(std::vector<const Contender*> contenders);

// Whether a job with the first priority and id comes before one with the second.
constexpr bool goes_before(int priority, JobId id, int other_priority, JobId other_id) {
  return priority != other_priority ? priority > other_priority : id < other_id;
}

}  // namespace gpuvane
