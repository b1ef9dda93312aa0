#pragma once

// The ranks of a job run one script, so each makes the same marks at about the same time, and a run wants them once.
//
// The phases follow one rank, the lowest that keeps up. The nth mark of a name by another rank repeats the nth that has
// counted, and is dropped. If it comes early, it waits for the followed rank, which may have something of its own to do
// first, such as saving a checkpoint. The other rank takes over if the followed one never makes that mark, has left, or
// is a whole lap behind.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace gpuvane {

class RankMarks {
 public:
  struct Made {
    std::string name;
    SteadyTime time;
    std::uint64_t nth = 0;  // of this name by its rank, from 1
  };

  // Both return the marks that count from now on, in order.
  std::vector<Made> add(int rank, const std::string& name, SteadyTime time);
  std::vector<Made> leave(int rank);

 private:
  struct Rank {
    std::map<std::string, std::uint64_t> made;  // how often, by name
    std::vector<Made> early;
  };

  bool has_counted(const Made& mark) const;
  std::vector<Made> follow(int rank);
  std::vector<Made> count(std::vector<Made> marks);

  std::map<int, Rank> ranks_;
  std::map<std::string, std::uint64_t> counted_;  // how often, by name
  std::optional<int> followed_;
  std::string phase_;
};

}  // namespace gpuvane
