#pragma once

#include <algorithm>
#include <iterator>
#include <map>

#include "base/time.h"

namespace gpuvane {

// The times that have been counted so far. Two recordings of one card may overlap, and come in any order.
class Coverage {
 public:
  // Calls `count(from, to)` for each part of the stretch that is new, and then takes all of it as counted.
  template <typename Count>
  void add(WallTime from, WallTime to, Count count) {
    if (to <= from) return;
    auto next = ends_.upper_bound(from);
    const bool carries_on = next != ends_.begin() && std::prev(next)->second >= from;
    WallTime& end = (carries_on ? std::prev(next) : ends_.emplace_hint(next, from, from))->second;
    while (end < to) {
      const bool meets_next = next != ends_.end() && next->first <= to;
      count(end, meets_next ? next->first : to);
      end = meets_next ? next->second : to;
      if (meets_next) next = ends_.erase(next);
    }
  }

 private:
  std::map<WallTime, WallTime> ends_;  // by the start of each stretch; no two touch
};

}  // namespace gpuvane
